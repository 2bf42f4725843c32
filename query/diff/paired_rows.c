/* The rows of a comparison of chains or blocks that a diff shows, in JSON and in CSV. */
#include "query/diff/paired_rows.h"

#include <math.h>

#include "query/print/edit_json.h"

bool diff_row_in_later_run(const struct comparison *comparison, const struct comparison_row *row)
{
	for (size_t run = 1; run < comparison->run_count; run++)
		if (row->cells[run].members.count)
			return true;
	return false;
}

void diff_gather_rows(const struct comparison *comparison, const struct diff_layout *layout,
		      row_vec *rows)
{
	for (size_t i = 0; i < comparison->row_count; i++) {
		const struct comparison_row *row = &comparison->rows[i];
		if (!layout->baseline_only ||
		    (row->cells[0].members.count && diff_row_in_later_run(comparison, row)))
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

static bool is_edited_later(const void *context, const struct module *module, const char *file,
			    uint32_t line)
{
	const struct comparison *comparison = context;
	for (size_t run = 1; run < comparison->run_count; run++) {
		const struct edit_marks *marks =
			pairing_marks(comparison->steps[run].pairing, SIDE_OLD);
		if (marks && marks->is_edited(marks->context, module, file, line))
			return true;
	}
	return false;
}

static bool is_never_edited(const void *context, const struct module *module, const char *file,
			    uint32_t line)
{
	(void)context, (void)module, (void)file, (void)line;
	return false;
}

struct edit_marks diff_marks(const struct comparison *comparison, size_t run)
{
	if (!run)
		return (struct edit_marks){is_edited_later, comparison};
	const struct edit_marks *marks = pairing_marks(comparison->steps[run].pairing, SIDE_NEW);
	return marks ? *marks : (struct edit_marks){is_never_edited, NULL};
}

void diff_runs_json(struct json *json, const struct view *const *views, size_t count)
{
	json_string(json, "event", views[0]->event);
	json_open_array(json, "tags");
	for (size_t run = 0; run < count; run++)
		json_string(json, NULL, views[run]->run->tag);
	json_close_array(json);
}

static void step_json(struct json *json, const struct comparison_step *step)
{
	json_open_object(json, "paired");
	json_number(json, "old", step->paired[SIDE_OLD]);
	json_number(json, "new", step->paired[SIDE_NEW]);
	json_close_object(json);
	json_number(json, "overlap", step->overlap);
	scaling_json(json, &step->scaling);
}

static void opening_json(struct json *json, const struct comparison *comparison)
{
	size_t count = comparison->run_count;
	diff_runs_json(json, comparison->views, count);
	step_json(json, &comparison->steps[count - 1]);
	if (count == 2)
		return;
	json_open_array(json, "steps");
	for (size_t run = 1; run < count; run++) {
		json_open_object(json, NULL);
		step_json(json, &comparison->steps[run]);
		json_close_object(json);
	}
	json_close_array(json);
}

static void cell_json(struct json *json, const struct comparison_cell *cell)
{
	json_string(json, "verdict", verdict_name(cell->verdict.kind));
	json_number(json, "growth", cell->verdict.growth);
	edits_json(json, cell->edits, cell->edit_count);
}

static void members_json(struct json *json, const char *key, const struct comparison *comparison,
			 const struct comparison_row *row, size_t run)
{
	struct edit_marks marks = diff_marks(comparison, run);
	if (comparison->subject == SUBJECT_CHAINS)
		chain_json(json, key, comparison->views[run], &row->cells[run].members, &marks);
	else
		block_json(json, key, comparison->views[run], &row->cells[run].members, &marks);
}

static void row_json(struct json *json, const struct comparison *comparison,
		     const struct comparison_row *row)
{
	json_string(json, "status", pair_status_name(row->status));
	json_bool(json, "significant", row->significant);
	json_number(json, "change", row->change);
	cell_json(json, &row->cells[diff_telling_run(comparison, row)]);
	if (comparison->run_count == 2) {
		members_json(json, "old", comparison, row, 0);
		members_json(json, "new", comparison, row, 1);
		return;
	}
	json_open_array(json, "runs");
	for (size_t run = 0; run < comparison->run_count; run++)
		members_json(json, NULL, comparison, row, run);
	json_close_array(json);
	json_open_array(json, "steps");
	for (size_t run = 1; run < comparison->run_count; run++) {
		const struct comparison_cell *cell = &row->cells[run];
		json_open_object(json, NULL);
		json_string(json, "status",
			    diff_row_verdict(row, run) ? pair_status_name(cell->status) : "absent");
		json_bool(json, "significant", cell->verdict.significant);
		cell_json(json, cell);
		json_close_object(json);
	}
	json_close_array(json);
}

void diff_print_json(const struct comparison *comparison, const row_vec *rows,
		     const struct row_extension *extension, struct output *out)
{
	struct json json = {.text = &out->text};
	json_open_object(&json, NULL);
	opening_json(&json, comparison);
	json_open_array(&json, "rows");
	for (size_t i = 0; i < rows->count; i++) {
		json_open_object(&json, NULL);
		row_json(&json, comparison, rows->items[i]);
		if (extension)
			extension->write(&json, rows->items[i], extension->context);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_close_object(&json);
}

void diff_add_csv_row_columns(struct table *table, const struct comparison *comparison,
			      const char *titles)
{
	table_add_columns(table, "status,significant");
	for (size_t run = 1; run < comparison->run_count; run++)
		diff_add_csv_step_columns(table, "verdict,growth", run, comparison->run_count);
	for (size_t run = 0; run < comparison->run_count; run++)
		diff_add_csv_columns(table, titles, run, comparison->run_count);
}

void diff_add_csv_row_start(struct table *table, const struct comparison *comparison,
			    const struct comparison_row *row)
{
	table_printf(table, "%s", pair_status_name(row->status));
	table_printf(table, "%s", row->significant ? "true" : "false");
	for (size_t run = 1; run < comparison->run_count; run++)
		diff_add_csv_verdict(table, diff_row_verdict(row, run));
}
