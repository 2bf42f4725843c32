/* One later run against the first, in the rows of a comparison. */
#include "query/compare/step.h"

#include <math.h>

struct item_order {
	const struct view *view;
	enum subject subject;
};

static int compare_items(const void *left, const void *right, void *context)
{
	const struct item_order *order = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	double first = subject_amount(order->view, order->subject, a)->events;
	double second = subject_amount(order->view, order->subject, b)->events;
	return first != second ? COMPARE(second, first) : COMPARE(a, b);
}

void group_by_row(const struct view *view, enum subject subject, const uint32_t *row_of,
		  size_t row_count, struct arena *arena, row_members_vec *ret)
{
	uint32_t count = (uint32_t)subject_count(view, subject);
	AUTO_FREE uint32_t *next = xcalloc(row_count + 1, sizeof *next);
	for (uint32_t i = 0; i < count; i++)
		if (row_of[i] != NO_INDEX)
			next[row_of[i] + 1]++;
	for (size_t row = 0; row < row_count; row++)
		next[row + 1] += next[row];
	uint32_t *indices = ARENA_NEW(arena, uint32_t, next[row_count]);
	vec_reserve(ret, next[row_count]);
	for (uint32_t i = 0; i < count; i++)
		if (row_of[i] != NO_INDEX)
			indices[next[row_of[i]]++] = i;
	for (uint32_t row = 0, start = 0; row < row_count; start = next[row++]) {
		size_t size = next[row] - start;
		if (size > 1)
			sort_array_with(indices + start, size, sizeof *indices, compare_items,
					&(struct item_order){view, subject});
		if (size)
			vec_push(ret, (struct row_members){row, members_of(view, subject,
									   indices + start, size,
									   arena)});
	}
}

/* A row may span several of the pairing's: the furthest from "same" speaks for it. */
static void set_status(const struct pair_rows *pairs, struct step_row *row)
{
	const struct members *later = row->members[SIDE_NEW];
	if (!row->members[SIDE_OLD]->count || !later->count) {
		row->status = later->count ? PAIR_NEW_ONLY : PAIR_OLD_ONLY;
		return;
	}
	bool is_paired = false;
	for (size_t i = 0; i < later->count; i++) {
		const struct pair_row *pair =
			&pairs->rows[pairs->row_of[SIDE_NEW][later->indices[i]]];
		if (pair->status > row->status && pair->status <= PAIR_CHANGED) {
			row->status = pair->status;
			row->edits = pair->edits;
			row->edit_count = pair->edit_count;
		}
		is_paired |= pair->status <= PAIR_CHANGED;
	}
	/* Only the runs between them could pair the two. */
	if (!is_paired)
		row->status = PAIR_CHANGED;
}

void step_rows_join(const row_members_vec *first, const row_members_vec *later,
		    const struct pair_rows *pairs, step_row_vec *ret)
{
	static const struct members none = {0};
	for (size_t i = 0, j = 0; i < first->count || j < later->count;) {
		uint32_t before = i < first->count ? first->items[i].row : NO_INDEX;
		uint32_t after = j < later->count ? later->items[j].row : NO_INDEX;
		struct step_row row = {MIN(before, after), .members = {&none, &none}};
		if (before == row.row)
			row.members[SIDE_OLD] = &first->items[i++].members;
		if (after == row.row)
			row.members[SIDE_NEW] = &later->items[j++].members;
		set_status(pairs, &row);
		vec_push(ret, row);
	}
}

void step_rows_test(const struct run_pair *pair, const step_row_vec *rows, tested_row_vec *tested)
{
	AUTO_FREE struct verdict_input *inputs = xcalloc(rows->count, sizeof *inputs);
	for (size_t i = 0; i < rows->count; i++)
		inputs[i] =
			verdict_input_of(rows->items[i].members[SIDE_OLD],
					 rows->items[i].members[SIDE_NEW], rows->items[i].status);
	size_t start = tested->count;
	verdicts_test(&(struct verdict_table){pair->views[SIDE_OLD], pair->views[SIDE_NEW],
					      &pair->scaling, inputs, .count = rows->count},
		      tested);
	for (size_t i = start; i < tested->count; i++)
		tested->items[i].row = rows->items[tested->items[i].row].row;
}

double share_paired(const struct run_pair *pair, enum subject subject, enum side side)
{
	const struct pair_rows *pairs = subject_rows(pair->pairing, subject);
	double all = 0, paired = 0;
	for (uint32_t i = 0; i < subject_count(pair->views[side], subject); i++) {
		double hits = subject_amount(pair->views[side], subject, i)->hits;
		all += hits;
		if (pairs->rows[pairs->row_of[side][i]].status <= PAIR_CHANGED)
			paired += hits;
	}
	return all > 0 ? 100 * (paired / all) : NAN;
}
