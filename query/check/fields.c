/* The gate's result as JSON and as CSV. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "query/check/check.h"
#include "query/compare/row_sides.h"
#include "query/print/objects.h"

#define CSV_COLUMNS                                                                                \
	"kind,id,symbol,dso,status,verdict,growth,old_hits=old.hits,new_hits=new.hits,"            \
	"old_cycles=old.cycles,new_cycles=new.cycles,lines=positions,show"
#define SUITE_COLUMNS ",old=old_tag,new=new_tag"

struct row_writer {
	struct document *doc;
	const struct check *check;
	const struct run_pair *pair;
	double threshold;
	struct arena arena;
};

/* Its edits, and then where it lands. */
static void field_lines(struct row_writer *writer, const struct finding *finding)
{
	AUTO_FREE VEC(const char *) positions = {0};
	field_list(writer->doc, "lines");
	for (size_t i = 0; i <= finding->edit_count; i++) {
		const struct finding_line *line =
			i < finding->edit_count ? &finding->edits[i].at : &finding->at;
		const char *position = finding_line_position(line, &writer->arena);
		bool is_new = position != NULL;
		vec_for_each(known, &positions)
			is_new &= !text_equal(*known, position);
		if (!is_new)
			continue;
		vec_push(&positions, position);
		field_object(writer->doc, NULL);
		finding_line_fields(writer->doc, line);
		field_end(writer->doc);
	}
	field_end(writer->doc);
	if (document_is_table(writer->doc)) {
		field_names(writer->doc, "positions", positions.items, positions.count);
		field_name(writer->doc, "old_tag",
			   writer->check->failing.explanation->tags[SIDE_OLD]);
		field_name(writer->doc, "new_tag",
			   writer->check->failing.explanation->tags[SIDE_NEW]);
	}
}

/* What differs between the row of a finding and those of its chains. */
struct row_heading {
	const char *id, *command;
	enum pair_status status;
	enum verdict_kind verdict;
	double growth;
};

static void open_row(struct row_writer *writer, const struct finding *finding,
		     struct row_heading heading, const char *excuse)
{
	struct document *doc = writer->doc;
	field_object(doc, NULL);
	field_name(doc, "kind", heading.id ? "chain" : "function");
	field_name(doc, "id", heading.id);
	field_name(doc, "symbol", finding->function);
	field_name(doc, "dso", finding->dso);
	field_name(doc, "status", pair_status_name(heading.status));
	field_name(doc, "verdict", verdict_name(heading.verdict));
	field_number(doc, "growth", heading.growth);
	field_name(doc, "excuse", excuse);
	field_lines(writer, finding);
	field_name(doc, "show", heading.command);
}

static const char *const side_keys[] = {"old", "new"};

static void function_row(struct row_writer *writer, const struct finding *finding,
			 const char *excuse)
{
	struct document *doc = writer->doc;
	const char *command = finding_command(&writer->check->failing, finding, &writer->arena);
	open_row(writer, finding,
		 (struct row_heading){NULL, command, finding->status, finding->verdict,
				      finding->growth.value},
		 excuse);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		if (finding->hits[side] <= 0) {
			field_absent(doc, side_keys[side]);
			continue;
		}
		field_object(doc, side_keys[side]);
		field_name(doc, "symbol", finding->function);
		field_name(doc, "dso", finding->dso);
		field_count(doc, "samples", (uint64_t)llround(finding->samples[side]));
		field_number(doc, "hits", finding->hits[side]);
		field_end(doc);
	}
	field_end(doc);
}

static void chain_row(struct row_writer *writer, const struct finding *finding,
		      const struct finding_chain *chain, const char *excuse)
{
	const struct run_pair *pair = writer->pair;
	struct arena *arena = &writer->arena;
	const struct pair_row *row = &pairing_chains(pair->pairing)->rows[chain->row];
	const char *id = arena_printf(arena, "%016" PRIx64, chain->id);
	const char *command = command_for_run(arena_printf(arena, "hsdb show %s", id),
					      pair->views[SIDE_NEW]->run->tag,
					      writer->check->failing.context, arena);
	open_row(writer, finding,
		 (struct row_heading){id, command, row->status, chain->verdict.kind,
				      chain->verdict.growth},
		 excuse);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		struct members members =
			members_of(pair->views[side], SUBJECT_CHAINS, row->members[side],
				   row->member_count[side], arena);
		field_chain(writer->doc, side_keys[side], pair->views[side], &members,
			    pairing_marks(pair->pairing, side));
	}
	field_end(writer->doc);
}

/* Each finding is a row, and so is each of its chains that reaches the threshold. */
static void write_rows(struct row_writer *writer, const struct finding_list *list,
		       const char *excuse)
{
	for (size_t i = 0; i < finding_list_shown(list); i++) {
		const struct finding *finding = list->items[i];
		function_row(writer, finding, excuse);
		for (size_t j = 0; j < finding->chain_count; j++)
			if (finding->chains[j].verdict.growth >= writer->threshold &&
			    verdict_is_growth(finding->chains[j].verdict.kind))
				chain_row(writer, finding, &finding->chains[j], excuse);
	}
}

/* The symbols that `diff` shows to have grown, by more than any finding accounts for. */
static void write_moved_rows(struct row_writer *writer)
{
	const struct run_pair *pair = writer->pair;
	const struct explanation *explanation = writer->check->failing.explanation;
	double found = 0;
	for (size_t i = 0; i < explanation->finding_count; i++)
		found += fmax(explanation->findings[i].growth.value, 0);
	struct row_sides rows = row_sides_of(pair, SUBJECT_FUNCTIONS, &writer->arena);
	verdicts_judge(&rows.table, 1);
	for (size_t row = 0; row < rows.table.count; row++) {
		const struct verdict *verdict = &rows.table.verdicts[row];
		if (!verdict_is_growth(verdict->kind) ||
		    verdict->growth - found < fmax(writer->threshold, 2 * verdict->error))
			continue;
		const struct view_function *function =
			&pair->views[SIDE_NEW]->functions[rows.members[SIDE_NEW][row].indices[0]];
		struct finding moved = {
			.growth.value = verdict->growth,
			.verdict = verdict->kind,
			.function = function->display,
			.dso = function->dso,
			.has_symbol = function->symbol != NULL,
			.sampled_in = SIDE_NEW,
			.status = rows.pairs->rows[row].status,
		};
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
			moved.hits[side] = rows.members[side][row].amount.hits;
			moved.samples[side] = rows.members[side][row].amount.samples;
		}
		function_row(writer, &moved, "inlining");
	}
}

static void check_fields(struct row_writer *writer, const struct gate *gate)
{
	struct document *doc = writer->doc;
	const struct check *check = writer->check;
	const struct explanation *explanation = check->failing.explanation;
	field_name(doc, "event", explanation->event);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		field_name(doc, side_keys[side], explanation->tags[side]);
	field_bool(doc, "passed", check_passes(check));
	field_number(doc, "threshold", gate->threshold);
	field_number(doc, "total_change", explanation->total.value);
	field_scale(doc, &explanation->scaling);
	field_total(doc, explanation);
	field_bool(doc, "total_failed", check->total_fails);
	field_number(doc, "outside", check->outside_growth);
	field_findings(doc, &check->failing);
	field_list(doc, "rows");
	write_rows(writer, &check->failing, NULL);
	field_end(doc);
	field_list(doc, "excused");
	write_rows(writer, &check->accepted, "accepted");
	write_moved_rows(writer);
	field_end(doc);
	size_t count;
	const char *const *notes = check_notes(check, gate, &writer->arena, &count);
	field_names(doc, "notes", notes, count);
}

struct document *check_fields_open(const struct check_report *report, struct output *out)
{
	struct document *doc = document_open(out);
	if (document_is_table(doc)) {
		field_rows(doc, "rows", report->suite ? CSV_COLUMNS SUITE_COLUMNS : CSV_COLUMNS,
			   NULL);
	} else if (report->suite) {
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			field_name(doc, side_keys[side], report->suite[side]);
		field_number(doc, "threshold", report->gate->threshold);
		field_list(doc, "suite");
	}
	return doc;
}

void check_fields_add(struct document *doc, const struct check_report *report,
		      const struct check *check, const struct run_pair *pair)
{
	struct row_writer writer = {doc, check, pair, .threshold = report->gate->threshold};
	if (document_is_table(doc)) {
		write_rows(&writer, &check->failing, NULL);
	} else if (report->suite) {
		field_object(doc, NULL);
		check_fields(&writer, report->gate);
		field_end(doc);
	} else {
		check_fields(&writer, report->gate);
	}
	arena_free(&writer.arena);
}

void check_fields_finish(struct document *doc, const struct check_report *report)
{
	if (document_is_table(doc) || !report->suite)
		return;
	field_end(doc);
	field_bool(doc, "passed", !check_report_failures(report));
}
