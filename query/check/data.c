/* The gate's result as JSON and as CSV. */
#include <math.h>

#include "query/check/wording.h"
#include "query/print/objects.h"
#include "query/print/table.h"

static void lines_json(struct document *doc, const struct finding *finding)
{
	field_list(doc, "lines");
	for (size_t i = 0; i < finding->line_count; i++) {
		const struct check_line *line = &finding->lines[i];
		field_object(doc, NULL);
		field_name(doc, "function", line->frame->display);
		field_source_file(doc, line->frame->file);
		field_count(doc, "line", line->frame->line);
		field_bool(doc, "changed", line->edited);
		field_number(doc, "growth", line->growth);
		field_name(doc, "text", line->text);
		field_end(doc);
	}
	field_end(doc);
}

static void side_json(struct document *doc, const char *key, const struct check *check,
		      const struct finding *finding, enum side side)
{
	const struct members *members = &finding->members[side];
	if (finding->subject == SUBJECT_CHAINS) {
		field_chain(doc, key, check->views[side], members,
			    pairing_marks(check->pairing, side));
	} else if (!members->count) {
		field_absent(doc, key);
	} else {
		const struct view_function *function =
			&check->views[side]->functions[members->indices[0]];
		field_object(doc, key);
		field_name(doc, "symbol", function->display);
		field_name(doc, "dso", function->dso);
		field_count(doc, "samples", (uint64_t)llround(members->amount.samples));
		field_number(doc, "hits", members->amount.hits);
		field_end(doc);
	}
}

static void findings_json(struct document *doc, const char *key, const struct check_report *report,
			  struct finding_list list)
{
	CLEANUP(arena_free) struct arena arena = {0};
	field_list(doc, key);
	for (const struct finding *finding = list.items; finding < list.items + list.shown;
	     finding++) {
		field_object(doc, NULL);
		field_name(doc, "kind", finding_kind(finding));
		field_name(doc, "id", finding_id(report->check, finding, &arena));
		field_name(doc, "symbol", finding_symbol(finding));
		field_name(doc, "dso", finding->function ? finding->function->dso : NULL);
		field_name(doc, "status", pair_status_name(finding->status));
		field_name(doc, "verdict", verdict_name(finding->verdict.kind));
		field_number(doc, "growth", finding->verdict.growth);
		field_name(doc, "excuse", excuse_name(finding->excuse));
		lines_json(doc, finding);
		field_name(doc, "show", finding_command(report, finding, &arena));
		side_json(doc, "old", report->check, finding, SIDE_OLD);
		side_json(doc, "new", report->check, finding, SIDE_NEW);
		field_end(doc);
	}
	field_end(doc);
}

void check_json(const struct check_report *report, struct output *out)
{
	const struct check *check = report->check;
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_name(doc, "event", check->views[SIDE_OLD]->event);
	field_name(doc, "old", check->views[SIDE_OLD]->run->tag);
	field_name(doc, "new", check->views[SIDE_NEW]->run->tag);
	field_bool(doc, "passed", !check->regression_count);
	field_number(doc, "threshold", check->threshold);
	field_number(doc, "total_change", check->scaling.total_change);
	field_scale(doc, &check->scaling);
	findings_json(doc, "rows", report, regressions_of(report));
	findings_json(doc, "excused", report, excused_of(report));
	field_list(doc, "notes");
	for (size_t i = 0; i < check->note_count; i++)
		field_name(doc, NULL, check->notes[i]);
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
