/* Any number of runs against the first, each of which is paired with it directly. */
#include "query/compare/comparison.h"

#include <assert.h>
#include <math.h>

struct comparison_maker {
	struct comparison *comparison;
	struct comparison_step *steps;
	struct comparison_cell *cells;
	size_t row_count;
};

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

static struct comparison_cell *cell_at(const struct comparison_maker *maker, size_t row, size_t run)
{
	return &maker->cells[row * maker->comparison->run_count + run];
}

/* `row_of` is for that run's items. */
static void fill_members(struct comparison_maker *maker, size_t run, const uint32_t *row_of)
{
	struct comparison *comparison = maker->comparison;
	struct item_order order = {comparison->views[run], comparison->subject};
	uint32_t count = (uint32_t)subject_count(order.view, order.subject);
	uint32_t *indices = ARENA_NEW(&comparison->arena, uint32_t, count);
	AUTO_FREE uint32_t *next = xcalloc(maker->row_count + 1, sizeof *next);
	for (uint32_t i = 0; i < count; i++)
		next[row_of[i] + 1]++;
	for (size_t row = 0; row < maker->row_count; row++)
		next[row + 1] += next[row];
	for (uint32_t i = 0; i < count; i++)
		indices[next[row_of[i]]++] = i;
	for (size_t row = 0, start = 0; row < maker->row_count; start = next[row++]) {
		size_t size = next[row] - start;
		if (size > 1)
			sort_array_with(indices + start, size, sizeof *indices, compare_items,
					&order);
		cell_at(maker, row, run)->members = members_of(
			order.view, order.subject, indices + start, size, &comparison->arena);
	}
}

static void make_cells(struct comparison_maker *maker, const uint32_t *const *row_of)
{
	struct comparison *comparison = maker->comparison;
	for (size_t run = 0; run < comparison->run_count; run++)
		for (size_t i = 0; i < subject_count(comparison->views[run], comparison->subject);
		     i++)
			maker->row_count = MAX(maker->row_count, (size_t)row_of[run][i] + 1);
	maker->cells = ARENA_NEW(&comparison->arena, struct comparison_cell,
				 maker->row_count * comparison->run_count);
	for (size_t run = 0; run < comparison->run_count; run++)
		fill_members(maker, run, row_of[run]);
}

/* A cell may span several rows of its run's pairing: the furthest from "same" speaks for it. */
static void set_status(const struct pair_rows *pairs, const struct members *first,
		       struct comparison_cell *cell)
{
	if (!first->count || !cell->members.count) {
		if (first->count || cell->members.count)
			cell->status = first->count ? PAIR_OLD_ONLY : PAIR_NEW_ONLY;
		return;
	}
	bool is_paired = false;
	for (size_t i = 0; i < cell->members.count; i++) {
		const struct pair_row *row =
			&pairs->rows[pairs->row_of[SIDE_NEW][cell->members.indices[i]]];
		if (row->status > cell->status && row->status <= PAIR_CHANGED) {
			cell->status = row->status;
			cell->edits = row->edits;
			cell->edit_count = row->edit_count;
		}
		is_paired |= row->status <= PAIR_CHANGED;
	}
	/* Only the runs between them could pair the two. */
	if (!is_paired)
		cell->status = PAIR_CHANGED;
}

static void copy_edits(struct comparison_cell *cell, struct arena *arena)
{
	if (!cell->edit_count)
		return;
	struct edited_line *edits = arena_copy(arena, cell->edits, cell->edit_count, sizeof *edits);
	for (size_t i = 0; i < cell->edit_count; i++)
		edits[i].text = arena_strdup(arena, edits[i].text);
	cell->edits = edits;
}

static void measure_step(const struct comparison_maker *maker, size_t run,
			 const struct pair_rows *pairs)
{
	const struct comparison *comparison = maker->comparison;
	struct comparison_step *step = &maker->steps[run];
	for (size_t row = 0; row < maker->row_count; row++) {
		const struct members *first = &cell_at(maker, row, 0)->members;
		struct comparison_cell *cell = cell_at(maker, row, run);
		set_status(pairs, first, cell);
		copy_edits(cell, &maker->comparison->arena);
		step->overlap += fmin(first->amount.hits, cell->members.amount.hits);
	}
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct view *view = comparison->views[side == SIDE_OLD ? 0 : run];
		size_t count = subject_count(view, comparison->subject);
		double all = 0, paired = 0;
		for (uint32_t i = 0; i < count; i++) {
			double hits = subject_amount(view, comparison->subject, i)->hits;
			all += hits;
			if (pairs->rows[pairs->row_of[side][i]].status <= PAIR_CHANGED)
				paired += hits;
		}
		step->paired[side] = all > 0 ? 100 * (paired / all) : NAN;
	}
}

/* A pairing is larger than its runs, so what is needed of it is copied, and it is let go. */
static struct error *pair_with_first(struct comparison_maker *maker, size_t run,
				     const uint32_t *const *row_of,
				     const struct comparison_options *options,
				     struct warnings *warnings)
{
	struct comparison *comparison = maker->comparison;
	struct pairing_options pairing = options->pairing;
	if (run + 1 < comparison->run_count)
		pairing.source_dirs[SIDE_NEW] = NULL;
	CLEANUP(run_pair_destroyp) struct run_pair *pair = NULL;
	TRY(run_pair_create(comparison->views[0], comparison->views[run], &pairing, options->scale,
			    warnings, &pair));
	const struct pair_rows *pairs = subject_rows(pair->pairing, comparison->subject);
	if (run == 1)
		make_cells(maker, row_of ? row_of : pairs->row_of);
	measure_step(maker, run, pairs);
	edit_marks_add_all(&comparison->marks[0], pairing_marks(pair->pairing, SIDE_OLD));
	edit_marks_add_all(&comparison->marks[run], pairing_marks(pair->pairing, SIDE_NEW));
	maker->steps[run].scaling = pair->scaling;
	arena_adopt(&comparison->arena, &pair->arena);
	return NULL;
}

static bool is_in_step(const struct comparison_maker *maker, size_t row, size_t run)
{
	return cell_at(maker, row, 0)->members.count || cell_at(maker, row, run)->members.count;
}

static void judge(const struct comparison_maker *maker)
{
	const struct comparison *comparison = maker->comparison;
	CLEANUP(arena_free) struct arena arena = {0};
	struct verdict_table *tables =
		ARENA_NEW(&arena, struct verdict_table, comparison->run_count);
	AUTO_FREE VEC(struct verdict_input) inputs = {0};
	for (size_t run = 1; run < comparison->run_count; run++, inputs.count = 0) {
		for (size_t row = 0; row < maker->row_count; row++) {
			const struct comparison_cell *cells = cell_at(maker, row, 0);
			if (is_in_step(maker, row, run))
				vec_push(&inputs,
					 verdict_input_of(&cells[0].members, &cells[run].members,
							  cells[run].status));
		}
		tables[run] = (struct verdict_table){
			.before = comparison->views[0],
			.after = comparison->views[run],
			.rows = ARENA_COPY_VEC(&arena, &inputs),
			.count = inputs.count,
			.verdicts = ARENA_NEW(&arena, struct verdict, inputs.count),
			.scaling = &maker->steps[run].scaling,
		};
	}
	verdicts_judge(tables + 1, comparison->run_count - 1);
	for (size_t run = 1; run < comparison->run_count; run++)
		for (size_t row = 0, next = 0; row < maker->row_count; row++)
			if (is_in_step(maker, row, run))
				cell_at(maker, row, run)->verdict = tables[run].verdicts[next++];
}

static bool has_item(const struct selection *selection, const struct view *view,
		     enum subject subject, uint32_t index)
{
	if (subject == SUBJECT_CHAINS)
		return selection_has_chain(selection, view, &view->chains[index]);
	if (subject == SUBJECT_BLOCKS)
		return selection_has_block(selection, &view->blocks[index]);
	return selection_has_function(selection, &view->functions[index]);
}

static bool is_selected(const struct comparison *comparison, const struct comparison_cell *cells,
			const struct selection *selection)
{
	bool named = !selection->dsos && !selection->symbols, hot = false;
	for (size_t run = 0; run < comparison->run_count; run++) {
		const struct members *members = &cells[run].members;
		hot |= members->amount.hits >= selection->percent_limit;
		for (size_t i = 0; i < members->count && !named; i++)
			named = has_item(selection, comparison->views[run], comparison->subject,
					 members->indices[i]);
	}
	return named && hot;
}

static struct comparison_row summarise(const struct comparison_cell *cells, size_t count)
{
	struct comparison_row row = {.cells = cells};
	for (size_t run = 1; run < count; run++) {
		double change = cells[run].members.amount.hits - cells[0].members.amount.hits;
		if (fabs(change) > fabs(row.change))
			row.change = change;
		row.status = MAX(row.status, cells[run].status);
		row.significant |= cells[run].verdict.significant;
	}
	return row;
}

/* Ties go to the hotter row, then to the order of the views' tables. */
static int compare_rows(const void *left, const void *right)
{
	const struct comparison_row *a = left, *b = right;
	if (fabs(a->change) != fabs(b->change))
		return COMPARE(fabs(b->change), fabs(a->change));
	double first = a->cells->members.amount.hits, second = b->cells->members.amount.hits;
	return first != second ? COMPARE(second, first) : COMPARE(a->cells, b->cells);
}

static void select_rows(const struct comparison_maker *maker, const struct selection *selection)
{
	struct comparison *comparison = maker->comparison;
	struct comparison_row *rows =
		ARENA_NEW(&comparison->arena, struct comparison_row, maker->row_count);
	for (size_t row = 0; row < maker->row_count; row++) {
		const struct comparison_cell *cells = cell_at(maker, row, 0);
		if (is_selected(comparison, cells, selection))
			rows[comparison->row_count++] = summarise(cells, comparison->run_count);
	}
	sort_array(rows, comparison->row_count, sizeof *rows, compare_rows);
	comparison->rows = rows;
}

struct error *comparison_create(const struct view *const *views, size_t count,
				const uint32_t *const *row_of,
				const struct comparison_options *options, struct warnings *warnings,
				struct comparison **ret)
{
	assert(count == SIDE_COUNT || (count > SIDE_COUNT && row_of));
	CLEANUP(comparison_destroyp) struct comparison *comparison = xcalloc(1, sizeof *comparison);
	struct comparison_step *steps =
		ARENA_NEW(&comparison->arena, struct comparison_step, count);
	comparison->subject = options->subject;
	comparison->views = arena_copy(&comparison->arena, views, count, sizeof *views);
	comparison->run_count = count;
	comparison->steps = steps;
	comparison->marks = ARENA_NEW(&comparison->arena, struct edit_marks, count);

	struct comparison_maker maker = {.comparison = comparison, .steps = steps};
	for (size_t run = 1; run < count; run++)
		TRY(pair_with_first(&maker, run, row_of, options, warnings));
	judge(&maker);
	select_rows(&maker, &options->selection);
	*ret = STEAL(comparison);
	return NULL;
}

void comparison_destroy(struct comparison *comparison)
{
	if (!comparison)
		return;
	for (size_t run = 0; run < comparison->run_count; run++)
		edit_marks_free(&comparison->marks[run]);
	arena_free(&comparison->arena);
	free(comparison);
}
