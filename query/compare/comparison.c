/* Any number of runs against the first, each of which is paired with it directly, and let go. */
#include "query/compare/comparison.h"

#include <assert.h>
#include <math.h>

#include "base/parallel.h"

/* A later run, while it is paired. */
struct later_run {
	size_t run;
	const struct view *view;
	struct run_pair *pair;
	struct warnings warnings;
	struct error *error;
};

struct comparison_maker {
	struct comparison *comparison;
	const struct comparison_options *options;
	struct row_numbers numbers;
	const struct view *first;
	row_members_vec first_rows;
	struct later_run batch[RUN_SET_LOADED - 1];
	size_t batch_count;
	struct arena arena;
};

static void empty_batch(struct comparison_maker *maker)
{
	for (size_t i = 0; i < maker->batch_count; i++) {
		run_pair_destroy(maker->batch[i].pair);
		warnings_free(&maker->batch[i].warnings);
		error_destroy(maker->batch[i].error);
	}
	maker->batch_count = 0;
}

static void comparison_maker_free(struct comparison_maker *maker)
{
	empty_batch(maker);
	vec_free(&maker->first_rows);
	arena_free(&maker->arena);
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

static double sampled_cycles_of(const struct view *view, const struct members *members)
{
	return view->taken.cycles
		       ? 100 * (double)members->amount.cycles.sum / (double)view->taken.cycles
		       : 0;
}

static void add_members(const struct comparison_options *options, const struct view *view,
			const struct members *members, struct comparison_row *row)
{
	row->is_hot |= members->amount.hits >= options->selection.percent_limit;
	for (size_t i = 0; i < members->count && !row->is_named; i++)
		row->is_named =
			has_item(&options->selection, view, options->subject, members->indices[i]);
	if (options->subject != SUBJECT_BLOCKS)
		return;
	row->sampled_cycles = fmax(row->sampled_cycles, sampled_cycles_of(view, members));
	row->sightings = fmax(row->sightings, (double)members->amount.count);
}

static void keep_row_numbers(const struct comparison_maker *maker, size_t run,
			     const struct view *view, const uint32_t *paired)
{
	struct comparison *comparison = maker->comparison;
	comparison->steps[run].row_of =
		arena_copy(&comparison->texts.arena,
			   maker->numbers.row_of ? maker->numbers.row_of[run] : paired,
			   subject_count(view, comparison->subject), sizeof *paired);
}

static void start_rows(struct comparison_maker *maker, const struct pair_rows *pairs)
{
	struct comparison *comparison = maker->comparison;
	vec_extend_to(&comparison->all_rows,
		      maker->numbers.row_of ? maker->numbers.count : pairs->count);
	for (uint32_t i = 0; i < comparison->all_rows.count; i++)
		comparison->all_rows.items[i].number = i;
	keep_row_numbers(maker, 0, maker->first, pairs->row_of[SIDE_OLD]);
	group_by_row(maker->first, comparison->subject, comparison->steps->row_of,
		     comparison->all_rows.count, &maker->arena, &maker->first_rows);
	vec_for_each(first, &maker->first_rows) {
		struct comparison_row *row = &comparison->all_rows.items[first->row];
		row->in_first = true;
		row->first_hits = first->members.amount.hits;
		add_members(maker->options, maker->first, &first->members, row);
	}
}

static void add_to_row(const struct comparison_maker *maker, const struct view *view,
		       const struct step_row *part)
{
	const struct members *before = part->members[SIDE_OLD], *after = part->members[SIDE_NEW];
	struct comparison_row *row = &maker->comparison->all_rows.items[part->row];
	add_members(maker->options, view, after, row);
	double change = after->amount.hits - before->amount.hits;
	if (fabs(change) > fabs(row->change))
		row->change = change;
	row->status = MAX(row->status, part->status);
	row->in_later |= after->count > 0;
	row->is_changed |= part->status == PAIR_CHANGED;
	if (maker->options->subject == SUBJECT_BLOCKS)
		row->sampled_cycles_change = fmax(row->sampled_cycles_change,
						  fabs(sampled_cycles_of(view, after) -
						       sampled_cycles_of(maker->first, before)));
}

static void keep_status(struct comparison_step *step, const struct step_row *part,
			struct intern *texts)
{
	for (size_t i = 0; i < part->members[SIDE_NEW]->count; i++)
		step->statuses[part->members[SIDE_NEW]->indices[i]] = (uint8_t)part->status;
	if (part->edit_count)
		vec_push(&step->edits,
			 (struct row_edits){
				 part->row, (uint32_t)part->edit_count,
				 edited_lines_copy(part->edits, part->edit_count, texts)});
}

static void add_step(struct comparison_maker *maker, const struct later_run *later)
{
	struct comparison *comparison = maker->comparison;
	struct comparison_step *step = &comparison->steps[later->run];
	struct run_pair *pair = later->pair;
	const struct pair_rows *pairs = subject_rows(pair->pairing, comparison->subject);
	if (later->run == 1)
		start_rows(maker, pairs);
	keep_row_numbers(maker, later->run, later->view, pairs->row_of[SIDE_NEW]);
	CLEANUP(arena_free) struct arena scratch = {0};
	AUTO_FREE row_members_vec members = {0};
	group_by_row(later->view, comparison->subject, step->row_of, comparison->all_rows.count,
		     &scratch, &members);
	AUTO_FREE step_row_vec parts = {0};
	step_rows_join(&maker->first_rows, &members, pairs, &parts);

	step->statuses = ARENA_NEW(&comparison->texts.arena, uint8_t,
				   subject_count(later->view, comparison->subject));
	vec_for_each(part, &parts) {
		add_to_row(maker, later->view, part);
		keep_status(step, part, &comparison->texts);
		step->overlap += fmin(part->members[SIDE_OLD]->amount.hits,
				      part->members[SIDE_NEW]->amount.hits);
	}
	step->first_tested = comparison->tested.count;
	step_rows_test(pair, &parts, &comparison->tested);
	step->tested_count = comparison->tested.count - step->first_tested;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		step->paired[side] = share_paired(pair, comparison->subject, side);
		edit_marks_add_all(side == SIDE_OLD ? &comparison->steps->marks : &step->marks,
				   pairing_marks(pair->pairing, side));
	}
	step->scaling = pair->scaling;
	arena_adopt(&comparison->texts.arena, &pair->arena);
}

static void pair_with_first(void *context, size_t index, unsigned worker)
{
	(void)worker;
	struct comparison_maker *maker = context;
	struct later_run *later = &maker->batch[index];
	struct pairing_options pairing = maker->options->pairing;
	if (later->run + 1 < maker->comparison->run_count)
		pairing.source_dirs[SIDE_NEW] = NULL;
	later->error = run_pair_create(maker->first, later->view, &pairing, maker->options->scale,
				       &later->warnings, &later->pair);
	if (!later->error)
		subject_rows(later->pair->pairing, maker->options->subject);
}

/* The runs from `start` on are paired side by side. The first stays loaded, as it is always asked
 * for. */
static struct error *add_batch(struct comparison_maker *maker, size_t start, size_t count,
			       struct warnings *warnings)
{
	size_t runs[RUN_SET_LOADED] = {0};
	for (size_t i = 0; i < count; i++)
		runs[i + 1] = start + i;
	const struct view *views[RUN_SET_LOADED];
	TRY(run_set_load(maker->comparison->set, runs, count + 1, views));
	maker->first = views[0];
	for (size_t i = 0; i < count; i++)
		maker->batch[maker->batch_count++] =
			(struct later_run){start + i, .view = views[i + 1]};
	parallel_for(parallel_default_threads(), count, pair_with_first, maker);
	for (size_t i = 0; i < count; i++) {
		warnings_move(warnings, &maker->batch[i].warnings);
		TRY(STEAL(maker->batch[i].error));
		add_step(maker, &maker->batch[i]);
	}
	empty_batch(maker);
	return NULL;
}

static bool is_selected(const struct comparison_row *row)
{
	return row->is_named && row->is_hot;
}

static void judge(struct comparison *comparison)
{
	comparison->cutoffs =
		verdicts_find_cutoffs(comparison->tested.items, comparison->tested.count);
	for (size_t run = 1; run < comparison->run_count; run++) {
		struct comparison_step *step = &comparison->steps[run];
		for (size_t i = 0; i < step->tested_count; i++) {
			const struct tested_row *tested =
				&comparison->tested.items[step->first_tested + i];
			struct comparison_row *row = &comparison->all_rows.items[tested->row];
			struct verdict verdict = verdict_of_tested(tested, comparison->cutoffs);
			row->significant |= verdict.significant;
			if (verdict.events_differ && is_selected(row))
				vec_push(&step->growths, verdict.growth);
		}
	}
}

/* Ties go to the hotter row, then to the order of the views' tables. */
static int compare_rows(const void *left, const void *right)
{
	const struct comparison_row *a = *(struct comparison_row *const *)left,
				    *b = *(struct comparison_row *const *)right;
	int order = COMPARE(fabs(b->change), fabs(a->change));
	order = order ? order : COMPARE(b->sampled_cycles_change, a->sampled_cycles_change);
	order = order ? order : COMPARE(b->sampled_cycles, a->sampled_cycles);
	order = order ? order : COMPARE(b->sightings, a->sightings);
	order = order ? order : COMPARE(b->first_hits, a->first_hits);
	return order ? order : COMPARE(a->number, b->number);
}

struct error *comparison_create(struct run_set *set, struct row_numbers numbers,
				const struct comparison_options *options, struct warnings *warnings,
				struct comparison **ret)
{
	size_t count = run_set_count(set);
	assert(count == SIDE_COUNT || (count > SIDE_COUNT && numbers.row_of));
	CLEANUP(comparison_destroyp) struct comparison *comparison = xcalloc(1, sizeof *comparison);
	*comparison =
		(struct comparison){.subject = options->subject, .set = set, .run_count = count};
	struct arena *arena = &comparison->texts.arena;
	comparison->views = arena_copy(arena, set->bare, count, sizeof(struct view *));
	comparison->steps = ARENA_NEW(arena, struct comparison_step, count);

	CLEANUP(comparison_maker_free)
	struct comparison_maker maker = {comparison, options, .numbers = numbers};
	size_t at_once = MIN(parallel_default_threads(), ARRAY_COUNT(maker.batch));
	for (size_t run = 1; run < count; run += at_once)
		TRY(add_batch(&maker, run, MIN(at_once, count - run), warnings));
	judge(comparison);
	vec_for_each(row, &comparison->all_rows)
		if (is_selected(row))
			vec_push(&comparison->rows, row);
	sort_array(comparison->rows.items, comparison->rows.count, sizeof(struct comparison_row *),
		   compare_rows);
	*ret = STEAL(comparison);
	return NULL;
}

void comparison_destroy(struct comparison *comparison)
{
	if (!comparison)
		return;
	for (size_t run = 0; run < comparison->run_count; run++) {
		edit_marks_free(&comparison->steps[run].marks);
		vec_free(&comparison->steps[run].growths);
		vec_free(&comparison->steps[run].edits);
	}
	vec_free(&comparison->rows);
	vec_free(&comparison->all_rows);
	vec_free(&comparison->tested);
	vec_free(&comparison->filled);
	intern_free(&comparison->texts);
	intern_free(&comparison->cell_memory);
	free(comparison);
}
