/* Gives a comparison's rows their cells, in one more pass over the runs. */
#include "query/compare/cells.h"

#include "query/view/excerpt.h"

enum { CELLS_AT_ONCE = 1 << 18, FEWEST_ROWS_AT_ONCE = 64 };

struct cell_maker {
	struct comparison *comparison;
	uint32_t *place_of; /* for each row's number, its place among the filled, or NO_INDEX */
	struct comparison_cell *cells;
};

static struct comparison_cell *cell_at(const struct cell_maker *maker, size_t place, size_t run)
{
	return &maker->cells[place * maker->comparison->run_count + run];
}

/* Runs that cannot all stay loaded are replaced by excerpts. */
static void add_members(const struct cell_maker *maker, size_t run, const struct view *view)
{
	struct comparison *comparison = maker->comparison;
	const struct comparison_step *step = &comparison->steps[run];
	size_t count = subject_count(view, comparison->subject);
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof *places);
	for (size_t i = 0; i < count; i++)
		places[i] = maker->place_of[step->row_of[i]];
	AUTO_FREE row_members_vec groups = {0};
	group_by_row(view, comparison->subject, places, comparison->filled.count,
		     &comparison->cell_memory.arena, &groups);
	struct excerpt_choice choice = {.of_chains = comparison->subject == SUBJECT_CHAINS};
	vec_for_each(group, &groups) {
		struct comparison_cell *cell = cell_at(maker, group->row, run);
		cell->members = group->members;
		cell->members.amount.repeats = NULL;
		cell->status = run ? step->statuses[group->members.indices[0]] : PAIR_SAME;
		choice.indices = (uint32_t *)groups.items->members.indices;
		choice.count += group->members.count;
	}
	comparison->views[run] = comparison->run_count <= RUN_SET_LOADED
					 ? view
					 : view_excerpt(view, comparison->set->bare[run], choice,
							&comparison->cell_memory);
}

static void add_verdicts(const struct cell_maker *maker, size_t run)
{
	const struct comparison *comparison = maker->comparison;
	const struct comparison_step *step = &comparison->steps[run];
	const struct verdict_table runs = {comparison->views[0], comparison->views[run],
					   .scaling = &step->scaling};
	for (size_t place = 0; place < comparison->filled.count; place++) {
		const struct members *first = &cell_at(maker, place, 0)->members;
		struct comparison_cell *cell = cell_at(maker, place, run);
		if (first->count && !cell->members.count)
			cell->status = PAIR_OLD_ONLY;
		if (first->count || cell->members.count)
			cell->verdict = verdict_of_untested(
				&runs, verdict_input_of(first, &cell->members, cell->status));
	}
	for (size_t i = 0; i < step->tested_count; i++) {
		const struct tested_row *tested = &comparison->tested.items[step->first_tested + i];
		if (maker->place_of[tested->row] != NO_INDEX)
			cell_at(maker, maker->place_of[tested->row], run)->verdict =
				verdict_of_tested(tested, comparison->cutoffs);
	}
	vec_for_each(edits, &step->edits) {
		if (maker->place_of[edits->row] == NO_INDEX)
			continue;
		struct comparison_cell *cell = cell_at(maker, maker->place_of[edits->row], run);
		cell->edits = edits->lines;
		cell->edit_count = edits->count;
	}
}

struct error *comparison_fill(struct comparison *comparison, struct comparison_row *const *rows,
			      size_t count)
{
	vec_for_each(row, &comparison->filled)
		(*row)->cells = NULL;
	comparison->filled.count = 0;
	intern_free(&comparison->cell_memory);

	AUTO_FREE uint32_t *place_of = xcalloc(comparison->all_rows.count, sizeof *place_of);
	for (size_t i = 0; i < comparison->all_rows.count; i++)
		place_of[i] = NO_INDEX;
	const struct cell_maker maker = {comparison, place_of,
					 ARENA_NEW(&comparison->cell_memory.arena,
						   struct comparison_cell,
						   count * comparison->run_count)};
	for (size_t i = 0; i < count; i++) {
		if (rows[i]->cells)
			continue;
		place_of[rows[i]->number] = (uint32_t)comparison->filled.count;
		rows[i]->cells = cell_at(&maker, comparison->filled.count, 0);
		vec_push(&comparison->filled, rows[i]);
	}
	for (size_t run = 0; run < comparison->run_count; run++) {
		const struct view *view;
		TRY(run_set_next(comparison->set, run, &view));
		add_members(&maker, run, view);
		if (run)
			add_verdicts(&maker, run);
	}
	return NULL;
}

struct error *comparison_fill_from(struct comparison *comparison, const row_vec *rows, size_t index)
{
	size_t most = MAX(CELLS_AT_ONCE / comparison->run_count, FEWEST_ROWS_AT_ONCE);
	if (rows->items[index]->cells)
		return NULL;
	return comparison_fill(comparison, rows->items + index, MIN(most, rows->count - index));
}
