/*
 * Any number of runs against the first. Each later run is paired with the first, and rows that
 * share an item are joined. What the first run lacks is joined through each run's predecessor.
 */
#include "query/compare/comparison.h"

#include <math.h>

/* All the items of all the runs, numbered run by run, in sets that become the rows. */
struct joiner {
	struct comparison *comparison;
	struct comparison_step *steps;
	uint32_t *first_item; /* of each run, and one more for the end */
	uint32_t *parent;     /* a set's root is its lowest item */
	struct comparison_cell *cells;
	size_t row_count;
};

static uint32_t root_of(uint32_t *parent, uint32_t item)
{
	while (parent[item] != item)
		item = parent[item] = parent[parent[item]];
	return item;
}

static void join(uint32_t *parent, uint32_t left, uint32_t right)
{
	left = root_of(parent, left);
	right = root_of(parent, right);
	parent[MAX(left, right)] = MIN(left, right);
}

/* Joins a row's items; with `strays_only`, just those whose sets have nothing of the first run. */
static void join_row(struct joiner *joiner, const struct pair_row *row, size_t before, size_t after,
		     bool strays_only)
{
	uint32_t first = NO_INDEX;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		uint32_t base = joiner->first_item[side == SIDE_OLD ? before : after];
		for (size_t i = 0; i < row->member_count[side]; i++) {
			uint32_t item = base + row->members[side][i];
			if (strays_only && root_of(joiner->parent, item) < joiner->first_item[1])
				continue;
			if (first == NO_INDEX)
				first = item;
			join(joiner->parent, first, item);
		}
	}
}

static void join_rows(struct joiner *joiner, struct pairing *pairing, size_t before, size_t after)
{
	const struct pair_rows *pairs = subject_rows(pairing, joiner->comparison->subject);
	for (size_t i = 0; i < pairs->count; i++)
		join_row(joiner, &pairs->rows[i], before, after, before > 0);
}

static struct error *pair_with_first(struct joiner *joiner, struct pairing_options options,
				     enum scale_mode scale, struct warnings *warnings)
{
	const struct comparison *comparison = joiner->comparison;
	const char *last_tree = options.source_dirs[SIDE_NEW];
	for (size_t run = 1; run < comparison->run_count; run++) {
		options.source_dirs[SIDE_NEW] = run + 1 == comparison->run_count ? last_tree : NULL;
		struct comparison_step *step = &joiner->steps[run];
		TRY(run_pair_create(comparison->views[0], comparison->views[run], &options, scale,
				    warnings, &step->pair));
		step->pairing = step->pair->pairing;
		step->scaling = step->pair->scaling;
		join_rows(joiner, joiner->steps[run].pairing, 0, run);
	}
	return NULL;
}

/* Looks two runs back, so that a row survives one run that lacks it. */
static struct error *pair_later_runs(struct joiner *joiner, struct warnings *warnings)
{
	enum { LOOK_BACK = 2 };
	const struct comparison *comparison = joiner->comparison;
	for (size_t after = 2; after < comparison->run_count; after++) {
		for (size_t before = after - 1; before > 0 && after - before <= LOOK_BACK;
		     before--) {
			CLEANUP(pairing_destroyp) struct pairing *pairing = NULL;
			TRY(pairing_create(comparison->views[before], comparison->views[after],
					   NULL, warnings, &pairing));
			join_rows(joiner, pairing, before, after);
		}
	}
	return NULL;
}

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

static struct comparison_cell *cell_at(const struct joiner *joiner, size_t row, size_t run)
{
	return &joiner->cells[row * joiner->comparison->run_count + run];
}

/* `row_of` is for that run's items. */
static void fill_members(struct joiner *joiner, size_t run, const uint32_t *row_of)
{
	struct comparison *comparison = joiner->comparison;
	struct item_order order = {comparison->views[run], comparison->subject};
	uint32_t count = joiner->first_item[run + 1] - joiner->first_item[run];
	uint32_t *indices = ARENA_NEW(&comparison->arena, uint32_t, count);
	AUTO_FREE uint32_t *next = xcalloc(joiner->row_count + 1, sizeof *next);
	for (uint32_t i = 0; i < count; i++)
		next[row_of[i] + 1]++;
	for (size_t row = 0; row < joiner->row_count; row++)
		next[row + 1] += next[row];
	for (uint32_t i = 0; i < count; i++)
		indices[next[row_of[i]]++] = i;
	for (size_t row = 0, start = 0; row < joiner->row_count; start = next[row++]) {
		size_t size = next[row] - start;
		if (size > 1)
			sort_array_with(indices + start, size, sizeof *indices, compare_items,
					&order);
		cell_at(joiner, row, run)->members = members_of(
			order.view, order.subject, indices + start, size, &comparison->arena);
	}
}

static void make_cells(struct joiner *joiner)
{
	struct comparison *comparison = joiner->comparison;
	uint32_t count = joiner->first_item[comparison->run_count];
	AUTO_FREE uint32_t *row_of = xcalloc(count, sizeof *row_of);
	for (uint32_t item = 0; item < count; item++) {
		uint32_t root = root_of(joiner->parent, item);
		row_of[item] = root == item ? (uint32_t)joiner->row_count++ : row_of[root];
	}
	joiner->cells = ARENA_NEW(&comparison->arena, struct comparison_cell,
				  joiner->row_count * comparison->run_count);
	for (size_t run = 0; run < comparison->run_count; run++)
		fill_members(joiner, run, row_of + joiner->first_item[run]);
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
	for (size_t i = 0; i < cell->members.count; i++) {
		const struct pair_row *row =
			&pairs->rows[pairs->row_of[SIDE_NEW][cell->members.indices[i]]];
		if (row->status > cell->status && row->status <= PAIR_CHANGED) {
			cell->status = row->status;
			cell->edits = row->edits;
			cell->edit_count = row->edit_count;
		}
	}
}

static void measure_step(const struct joiner *joiner, size_t run)
{
	const struct comparison *comparison = joiner->comparison;
	struct comparison_step *step = &joiner->steps[run];
	const struct pair_rows *pairs = subject_rows(step->pairing, comparison->subject);
	for (size_t row = 0; row < joiner->row_count; row++) {
		const struct members *first = &cell_at(joiner, row, 0)->members;
		struct comparison_cell *cell = cell_at(joiner, row, run);
		set_status(pairs, first, cell);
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

static void judge(const struct joiner *joiner)
{
	struct comparison *comparison = joiner->comparison;
	size_t later = comparison->run_count - 1, rows = joiner->row_count;
	AUTO_FREE struct verdict_table *tables = xcalloc(later, sizeof *tables);
	AUTO_FREE struct verdict_input *inputs = xcalloc(later * rows, sizeof *inputs);
	AUTO_FREE struct verdict *verdicts = xcalloc(later * rows, sizeof *verdicts);
	for (size_t i = 0; i < later; i++) {
		for (size_t row = 0; row < rows; row++) {
			const struct comparison_cell *cells = cell_at(joiner, row, 0);
			inputs[i * rows + row] = verdict_input_of(
				&cells[0].members, &cells[i + 1].members, cells[i + 1].status);
		}
		tables[i] = (struct verdict_table){
			.before = comparison->views[0],
			.after = comparison->views[i + 1],
			.rows = inputs + i * rows,
			.count = rows,
			.verdicts = verdicts + i * rows,
			.scaling = &joiner->steps[i + 1].scaling,
		};
	}
	verdicts_judge(tables, later);
	for (size_t i = 0; i < later; i++)
		for (size_t row = 0; row < rows; row++)
			cell_at(joiner, row, i + 1)->verdict = verdicts[i * rows + row];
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

static void select_rows(const struct joiner *joiner, const struct selection *selection)
{
	struct comparison *comparison = joiner->comparison;
	struct comparison_row *rows =
		ARENA_NEW(&comparison->arena, struct comparison_row, joiner->row_count);
	for (size_t row = 0; row < joiner->row_count; row++) {
		const struct comparison_cell *cells = cell_at(joiner, row, 0);
		if (is_selected(comparison, cells, selection))
			rows[comparison->row_count++] = summarise(cells, comparison->run_count);
	}
	sort_array(rows, comparison->row_count, sizeof *rows, compare_rows);
	comparison->rows = rows;
}

struct error *comparison_create(const struct view *const *views, size_t count,
				const struct comparison_options *options, struct warnings *warnings,
				struct comparison **ret)
{
	CLEANUP(comparison_destroyp) struct comparison *comparison = xcalloc(1, sizeof *comparison);
	struct comparison_step *steps =
		ARENA_NEW(&comparison->arena, struct comparison_step, count);
	comparison->subject = options->subject;
	comparison->views = arena_copy(&comparison->arena, views, count, sizeof *views);
	comparison->run_count = count;
	comparison->steps = steps;

	AUTO_FREE uint32_t *first_item = xcalloc(count + 1, sizeof *first_item);
	for (size_t run = 0; run < count; run++)
		first_item[run + 1] =
			first_item[run] + (uint32_t)subject_count(views[run], options->subject);
	AUTO_FREE uint32_t *parent = xcalloc(first_item[count], sizeof *parent);
	for (uint32_t item = 0; item < first_item[count]; item++)
		parent[item] = item;
	struct joiner joiner = {.comparison = comparison,
				.steps = steps,
				.first_item = first_item,
				.parent = parent};
	TRY(pair_with_first(&joiner, options->pairing, options->scale, warnings));
	TRY(pair_later_runs(&joiner, warnings));
	make_cells(&joiner);
	for (size_t run = 1; run < count; run++)
		measure_step(&joiner, run);
	judge(&joiner);
	select_rows(&joiner, &options->selection);
	*ret = STEAL(comparison);
	return NULL;
}

void comparison_destroy(struct comparison *comparison)
{
	if (!comparison)
		return;
	for (size_t run = 1; run < comparison->run_count; run++)
		run_pair_destroy(comparison->steps[run].pair);
	arena_free(&comparison->arena);
	free(comparison);
}
