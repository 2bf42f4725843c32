/* The rows of a comparison of chains or blocks that a diff shows, in JSON and in CSV. */
#include "query/diff/paired_rows.h"

#include <math.h>

#include "query/print/objects.h"

void diff_gather_rows(const struct comparison *comparison, const struct diff_layout *layout,
		      row_vec *rows)
{
	for (size_t i = 0; i < comparison->rows.count; i++) {
		struct comparison_row *row = comparison->rows.items[i];
		if ((row->significant || !layout->significant_only) &&
		    ((row->in_first && row->in_later) || !layout->baseline_only))
			vec_push(rows, row);
	}
}

size_t diff_cut_rows(row_vec *rows, const struct diff_layout *layout)
{
	size_t excess = layout->top && rows->count > layout->top ? rows->count - layout->top : 0;
	rows->count -= excess;
	return excess;
}

const struct verdict *diff_row_verdict(const struct comparison_row *row, size_t run)
{
	bool judged = row->cells[0].members.count || row->cells[run].members.count;
	return judged ? &row->cells[run].verdict : NULL;
}

size_t diff_telling_run(const struct comparison *comparison, const struct comparison_row *row)
{
	size_t best = 1;
	while (best + 1 < comparison->run_count && !diff_row_verdict(row, best))
		best++;
	for (size_t run = best + 1; run < comparison->run_count; run++) {
		const struct verdict *held = &row->cells[best].verdict;
		const struct verdict *other = &row->cells[run].verdict;
		if (other->significant != held->significant
			    ? other->significant
			    : fabs(other->growth) > fabs(held->growth))
			best = run;
	}
	return best;
}

void diff_runs_fields(struct document *doc, const struct view *const *views, size_t count)
{
	field_name(doc, "event", views[0]->event);
	field_list(doc, "tags");
	for (size_t run = 0; run < count; run++)
		field_name(doc, NULL, views[run]->run->tag);
	field_end(doc);
}

static void step_fields(struct document *doc, const struct comparison_step *step)
{
	field_object(doc, "paired");
	field_number(doc, "old", step->paired[SIDE_OLD]);
	field_number(doc, "new", step->paired[SIDE_NEW]);
	field_end(doc);
	field_number(doc, "overlap", step->overlap);
	field_scale(doc, &step->scaling);
}

static void opening_fields(struct document *doc, const struct comparison *comparison)
{
	size_t count = comparison->run_count;
	diff_runs_fields(doc, comparison->views, count);
	step_fields(doc, &comparison->steps[count - 1]);
	if (count == 2)
		return;
	field_list(doc, "steps");
	for (size_t run = 1; run < count; run++) {
		field_object(doc, NULL);
		step_fields(doc, &comparison->steps[run]);
		field_end(doc);
	}
	field_end(doc);
}

static void cell_fields(struct document *doc, const struct comparison_cell *cell)
{
	field_name(doc, "verdict", verdict_name(cell->verdict.kind));
	field_number(doc, "growth", cell->verdict.growth);
	field_edits(doc, cell->edits, cell->edit_count);
}

static void field_members(struct document *doc, const char *key,
			  const struct comparison *comparison, const struct comparison_row *row,
			  size_t run)
{
	const struct edit_marks *marks = &comparison->steps[run].marks;
	if (comparison->subject == SUBJECT_CHAINS)
		field_chain(doc, key, comparison->views[run], &row->cells[run].members, marks);
	else
		field_block(doc, key, comparison->views[run], &row->cells[run].members, marks);
}

void diff_row_fields(struct document *doc, const struct comparison *comparison,
		     const struct comparison_row *row)
{
	field_name(doc, "status", pair_status_name(row->status));
	field_bool(doc, "significant", row->significant);
	field_number(doc, "change", row->change);
	cell_fields(doc, &row->cells[diff_telling_run(comparison, row)]);
	if (comparison->run_count == 2) {
		field_members(doc, "old", comparison, row, 0);
		field_members(doc, "new", comparison, row, 1);
		return;
	}
	field_list(doc, "runs");
	for (size_t run = 0; run < comparison->run_count; run++)
		field_members(doc, NULL, comparison, row, run);
	field_end(doc);
	field_list(doc, "steps");
	for (size_t run = 1; run < comparison->run_count; run++) {
		const struct comparison_cell *cell = &row->cells[run];
		field_object(doc, NULL);
		field_name(doc, "status",
			   diff_row_verdict(row, run) ? pair_status_name(cell->status) : "absent");
		field_bool(doc, "significant", cell->verdict.significant);
		if (diff_row_verdict(row, run) || !document_is_table(doc))
			cell_fields(doc, cell);
		field_end(doc);
	}
	field_end(doc);
}

struct document *diff_open_rows(const struct comparison *comparison, const char *columns,
				const char *listed_columns, struct output *out)
{
	size_t count = comparison->run_count;
	CLEANUP(buffer_free) struct buffer csv = {0};
	buffer_add_text(&csv, "status,significant");
	for (size_t run = 1; run < count; run++)
		diff_add_csv_columns(&csv, "verdict,growth", CSV_STEP_OBJECT, run, count);
	for (size_t run = 0; run < count; run++) {
		diff_add_csv_columns(&csv, columns, CSV_RUN_OBJECT, run, count);
		if (listed_columns)
			diff_add_csv_columns(&csv, listed_columns, CSV_RUN_LISTS, run, count);
	}
	struct document *doc = document_open(out);
	opening_fields(doc, comparison);
	field_rows(doc, "rows", buffer_text(&csv), NULL);
	return doc;
}
