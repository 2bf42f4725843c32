/* The gate's result as JSON and as CSV. */
#include <math.h>

#include "query/check/wording.h"
#include "query/print/table.h"

static void lines_json(struct json *json, const struct finding *finding)
{
	json_open_array(json, "lines");
	for (size_t i = 0; i < finding->line_count; i++) {
		const struct check_line *line = &finding->lines[i];
		json_open_object(json, NULL);
		json_string(json, "function", line->frame->display);
		source_file_json(json, line->frame->file);
		json_count(json, "line", line->frame->line);
		json_bool(json, "changed", line->edited);
		json_number(json, "growth", line->growth);
		json_string(json, "text", line->text);
		json_close_object(json);
	}
	json_close_array(json);
}

static void side_json(struct json *json, const char *key, const struct check *check,
		      const struct finding *finding, enum side side)
{
	const struct members *members = &finding->members[side];
	if (finding->subject == SUBJECT_CHAINS) {
		chain_json(json, key, check->views[side], members,
			   pairing_marks(check->pairing, side));
	} else if (!members->count) {
		json_null(json, key);
	} else {
		const struct view_function *function =
			&check->views[side]->functions[members->indices[0]];
		json_open_object(json, key);
		json_string(json, "symbol", function->display);
		json_string(json, "dso", function->dso);
		json_count(json, "samples", (uint64_t)llround(members->amount.samples));
		json_number(json, "hits", members->amount.hits);
		json_close_object(json);
	}
}

static void findings_json(struct json *json, const char *key, const struct check_report *report,
			  struct finding_list list)
{
	CLEANUP(arena_free) struct arena arena = {0};
	json_open_array(json, key);
	for (const struct finding *finding = list.items; finding < list.items + list.shown;
	     finding++) {
		json_open_object(json, NULL);
		json_string(json, "kind", finding_kind(finding));
		json_string(json, "id", finding_id(report->check, finding, &arena));
		json_string(json, "symbol", finding_symbol(finding));
		json_string(json, "dso", finding->function ? finding->function->dso : NULL);
		json_string(json, "status", pair_status_name(finding->status));
		json_string(json, "verdict", verdict_name(finding->verdict.kind));
		json_number(json, "growth", finding->verdict.growth);
		json_string(json, "excuse", excuse_name(finding->excuse));
		lines_json(json, finding);
		json_string(json, "show", finding_command(report, finding, &arena));
		side_json(json, "old", report->check, finding, SIDE_OLD);
		side_json(json, "new", report->check, finding, SIDE_NEW);
		json_close_object(json);
	}
	json_close_array(json);
}

void check_json(const struct check_report *report, struct output *out)
{
	const struct check *check = report->check;
	struct json json = {.text = &out->text};
	json_open_object(&json, NULL);
	json_string(&json, "event", check->views[SIDE_OLD]->event);
	json_string(&json, "old", check->views[SIDE_OLD]->run->tag);
	json_string(&json, "new", check->views[SIDE_NEW]->run->tag);
	json_bool(&json, "passed", !check->regression_count);
	json_number(&json, "threshold", check->threshold);
	json_number(&json, "total_change", check->scaling.total_change);
	scaling_json(&json, &check->scaling);
	findings_json(&json, "rows", report, regressions_of(report));
	findings_json(&json, "excused", report, excused_of(report));
	json_open_array(&json, "notes");
	for (size_t i = 0; i < check->note_count; i++)
		json_string(&json, NULL, check->notes[i]);
	json_close_array(&json);
	json_close_object(&json);
}

void check_csv(const struct check_report *report, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	table_add_columns(&table, "kind,id,symbol,dso,status,verdict,growth,old_hits,new_hits,"
				  "old_cycles,new_cycles,lines,show");
	struct finding_list list = regressions_of(report);
	for (const struct finding *finding = list.items; finding < list.items + list.shown;
	     finding++) {
		table_name(&table, finding_kind(finding));
		table_name(&table, finding_id(report->check, finding, &table.arena));
		table_name(&table, finding_symbol(finding));
		table_name(&table, finding->function ? finding->function->dso : NULL);
		table_name(&table, pair_status_name(finding->status));
		table_name(&table, verdict_name(finding->verdict.kind));
		table_number(&table, "%.6f", finding->verdict.growth);
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			table_number(&table, "%.6f", finding->members[side].amount.hits);
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			table_number(&table, "%.6f",
				     timing_mean(&finding->members[side].amount.cycles));
		CLEANUP(buffer_free) struct buffer lines = {0};
		for (size_t i = 0; i < finding->line_count; i++)
			buffer_printf(&lines, "%s%s", i ? " " : "",
				      line_position(&finding->lines[i], &table.arena));
		table_name(&table, buffer_text(&lines));
		table_name(&table, finding_command(report, finding, &table.arena));
	}
	table_print(&table, out);
}
