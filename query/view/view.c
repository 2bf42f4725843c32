/* Sums one event over a run's recordings. Their tables are sorted alike, so they are merged. */
#include "query/view/view.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "query/view/event.h"

/* Where a merge stands in each recording's table. */
struct merge {
	struct view *view;
	size_t *next;
	uint32_t **block_of; /* for each recording, the view's block for each of its ranges */
};

static struct repeat *amount_begin(struct view *view, struct amount *amount)
{
	struct repeat *repeats = ARENA_NEW(&view->arena, struct repeat, view->recording_count);
	amount->repeats = repeats;
	return repeats;
}

static void amount_finish(const struct view *view, struct amount *amount)
{
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct event_profile *recording = view->recordings[i];
		double events = amount->repeats[i].events;
		amount->events += events;
		if (recording->events)
			amount->samples +=
				events * (double)recording->samples / (double)recording->events;
		timing_add(&amount->cycles, &amount->repeats[i].cycles);
	}
	amount->hits = view->events ? 100 * amount->events / (double)view->events : 0;
}

static int range_compare(const struct range *left, const struct range *right)
{
	int order = location_compare(&left->start, &right->start);
	return order ? order : COMPARE(left->end, right->end);
}

/* As function_site_at(), going on from `*passed` rows that start at or before `address`. */
static const struct frame *site_after(const struct function *function, uint64_t address,
				      size_t *passed)
{
	if (!function)
		return NULL;
	while (*passed < function->row_count &&
	       function->rows[*passed].offset <= address - function->address)
		++*passed;
	return *passed ? function->rows[*passed - 1].site : NULL;
}

/* `*rows` keeps the place in the function's rows from one block to the next. */
static void place_block(const struct view *view, const struct view_block *previous, size_t *rows,
			struct view_block *block)
{
	const struct range *range = &block->range;
	block->module = &view->run->modules[range->start.module];
	bool same_module = previous && previous->module == block->module;
	block->function = module_function_near(
		block->module, same_module ? previous->function : NULL, range->start.address);
	block->end_function = module_function_near(block->module, block->function, range->end);
	if (!same_module || previous->function != block->function)
		*rows = 0;
	block->start_site = site_after(block->function, range->start.address, rows);
	size_t end_rows = block->end_function == block->function ? *rows : 0;
	block->end_site = site_after(block->end_function, range->end, &end_rows);
	block->amount.count = range->count;
	block->sampled_cycles =
		range->cycles.count && view->taken.cycles
			? 100 * (double)range->cycles.sum / (double)view->taken.cycles
			: NAN;
}

static const struct range *next_range(const struct merge *merge, size_t recording)
{
	const struct event_profile *event = merge->view->recordings[recording];
	size_t next = merge->next[recording];
	return next < event->range_count ? &event->ranges[next] : NULL;
}

static const struct range *lowest_range(const struct merge *merge)
{
	const struct range *lowest = NULL;
	for (size_t i = 0; i < merge->view->recording_count; i++) {
		const struct range *range = next_range(merge, i);
		if (range && (!lowest || range_compare(range, lowest) < 0))
			lowest = range;
	}
	return lowest;
}

static void merge_blocks(struct merge *merge)
{
	struct view *view = merge->view;
	VEC(struct view_block) blocks = {0};
	vec_reserve(&blocks, view->recordings[0]->range_count);
	size_t rows = 0;
	for (const struct range *lowest; (lowest = lowest_range(merge));) {
		struct view_block block = {.range = *lowest};
		struct repeat *repeats = amount_begin(view, &block.amount);
		for (size_t i = 0; i < view->recording_count; i++) {
			const struct range *range = next_range(merge, i);
			if (!range || range_compare(range, lowest) != 0)
				continue;
			if (range != lowest)
				range_add(&block.range, range);
			repeats[i] = (struct repeat){range->events, range->cycles};
			merge->block_of[i][merge->next[i]++] = (uint32_t)blocks.count;
		}
		amount_finish(view, &block.amount);
		place_block(view, blocks.count ? &blocks.items[blocks.count - 1] : NULL, &rows,
			    &block);
		vec_push(&blocks, block);
	}
	view->blocks = blocks.items;
	view->block_count = blocks.count;
}

typedef VEC(struct view_path) path_vec;

static int compare_path_blocks(const struct view_path *left, const struct view_path *right)
{
	for (size_t i = 0; i < left->block_count && i < right->block_count; i++)
		if (left->blocks[i] != right->blocks[i])
			return COMPARE(left->blocks[i], right->blocks[i]);
	return COMPARE(left->block_count, right->block_count);
}

static int hottest_path_first(const void *a, const void *b)
{
	const struct view_path *left = a, *right = b;
	if (left->events != right->events)
		return COMPARE(right->events, left->events);
	if (left->count != right->count)
		return COMPARE(right->count, left->count);
	return compare_path_blocks(left, right);
}

/* A path of one recording. */
struct recorded_path {
	const struct chain *chain;
	const uint32_t *block_of;
};

typedef VEC(struct recorded_path) recorded_path_vec;

static int compare_recorded_paths(const void *a, const void *b)
{
	const struct recorded_path *left = a, *right = b;
	int order = COMPARE(left->chain->range_count, right->chain->range_count);
	for (size_t i = 0; !order && i < left->chain->range_count; i++)
		order = COMPARE(left->block_of[left->chain->ranges[i]],
				right->block_of[right->chain->ranges[i]]);
	return order;
}

/* Sums those that have the same blocks. */
static void merge_paths(struct view *view, recorded_path_vec *recorded, path_vec *paths)
{
	vec_sort(recorded, compare_recorded_paths);
	paths->count = 0;
	vec_for_each(path, recorded) {
		const struct chain *chain = path->chain;
		if (!paths->count || compare_recorded_paths(path - 1, path) != 0) {
			uint32_t *blocks = ARENA_NEW(&view->arena, uint32_t, chain->range_count);
			for (size_t i = 0; i < chain->range_count; i++)
				blocks[i] = path->block_of[chain->ranges[i]];
			vec_push(paths,
				 (struct view_path){blocks, .block_count = chain->range_count});
		}
		paths->items[paths->count - 1].events += chain->events;
		paths->items[paths->count - 1].count += chain->count;
	}
	vec_sort(paths, hottest_path_first);
}

static const struct chain *next_chain(const struct merge *merge, size_t recording)
{
	const struct event_profile *event = merge->view->recordings[recording];
	size_t next = merge->next[recording];
	return next < event->chain_count ? &event->chains[next] : NULL;
}

static const struct chain *lowest_chain(const struct merge *merge)
{
	const struct chain *lowest = NULL;
	for (size_t i = 0; i < merge->view->recording_count; i++) {
		const struct chain *chain = next_chain(merge, i);
		if (chain && (!lowest || chain->id < lowest->id))
			lowest = chain;
	}
	return lowest;
}

static void merge_chains(struct merge *merge)
{
	struct view *view = merge->view;
	VEC(struct view_chain) chains = {0};
	AUTO_FREE recorded_path_vec recorded = {0};
	AUTO_FREE path_vec paths = {0};
	vec_reserve(&chains, view->recordings[0]->chain_count);
	for (const struct chain *lowest; (lowest = lowest_chain(merge));) {
		struct view_chain sum = {.id = lowest->id};
		struct repeat *repeats = amount_begin(view, &sum.amount);
		recorded.count = 0;
		for (size_t i = 0; i < view->recording_count; i++) {
			for (const struct chain *chain;
			     (chain = next_chain(merge, i)) && chain->id == sum.id;
			     merge->next[i]++) {
				repeats[i].events += chain->events;
				timing_add(&repeats[i].cycles, &chain->cycles);
				sum.amount.count += chain->count;
				vec_push(&recorded,
					 (struct recorded_path){chain, merge->block_of[i]});
			}
		}
		amount_finish(view, &sum.amount);
		merge_paths(view, &recorded, &paths);
		sum.paths = ARENA_COPY_VEC(&view->arena, &paths);
		sum.path_count = paths.count;
		vec_push(&chains, sum);
	}
	view->chains = chains.items;
	view->chain_count = chains.count;
}

static void merge_ranges_and_chains(struct view *view)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct merge merge = {view, ARENA_NEW(&scratch, size_t, view->recording_count),
			      ARENA_NEW(&scratch, uint32_t *, view->recording_count)};
	for (size_t i = 0; i < view->recording_count; i++)
		merge.block_of[i] = ARENA_NEW(&scratch, uint32_t, view->recordings[i]->range_count);
	merge_blocks(&merge);
	merge.next = ARENA_NEW(&scratch, size_t, view->recording_count);
	merge_chains(&merge);
}

static void add_recordings(struct view *view, const char *name)
{
	const struct run *run = view->run;
	const struct profile **profiles =
		ARENA_NEW(&view->arena, const struct profile *, run->profile_count);
	const struct event_profile **recordings =
		ARENA_NEW(&view->arena, const struct event_profile *, run->profile_count);
	double unchained = 0;
	for (size_t i = 0; i < run->profile_count; i++) {
		const struct event_profile *event =
			event_sum(&run->profiles[i], name, &view->arena);
		if (!event)
			continue;
		if (!view->recording_count)
			view->event = event->name;
		if (view->stack_mode == STACKS_NONE || event->stack_mode == STACKS_ALL)
			view->stack_mode = event->stack_mode;
		profiles[view->recording_count] = &run->profiles[i];
		recordings[view->recording_count++] = event;
		view->samples += event->samples;
		view->events += event->events;
		unchained += event->unchained;
		branch_totals_add(&view->taken, &event->taken);
	}
	view->profiles = profiles;
	view->recordings = recordings;
	view->counts_cycles = event_counts_cycles(name);
	view->has_cycles = view->taken.cycles > 0;
	view->unchained = view->events ? 100 * unchained / (double)view->events : 100;
}

static int compare_spots(const void *left, const void *right)
{
	return location_compare(&((const struct view_spot *)left)->spot.at,
				&((const struct view_spot *)right)->spot.at);
}

static int compare_functions(const void *a, const void *b)
{
	const struct view_function *left = a, *right = b;
	int order = text_compare(left->dso, right->dso);
	return order ? order : text_compare(left->symbol, right->symbol);
}

static int compare_functions_fully(const void *a, const void *b)
{
	const struct view_function *left = a, *right = b;
	int order = compare_functions(left, right);
	if (order || left->module != right->module)
		return order ? order : COMPARE(left->module, right->module);
	return COMPARE(left->function, right->function);
}

static struct view_function function_of(const struct view_spot *spot)
{
	const struct function *named =
		spot->function && spot->function->symbol ? spot->function : NULL;
	return (struct view_function){.dso = spot->module->name,
				      .symbol = named ? named->symbol : NULL,
				      .display = named ? named->display : "[unknown]",
				      .module = spot->module,
				      .function = named};
}

static bool in_same_function(const struct view_spot *left, const struct view_spot *right)
{
	return left->module == right->module && left->function == right->function;
}

static struct view_spot *merge_spots(struct view *view)
{
	VEC(struct view_spot) spots = {0};
	vec_reserve(&spots, view->recordings[0]->spot_count);
	for (size_t i = 0; i < view->recording_count; i++)
		for (size_t j = 0; j < view->recordings[i]->spot_count; j++)
			vec_push(&spots, (struct view_spot){.spot = view->recordings[i]->spots[j]});
	if (view->recording_count > 1)
		vec_sort(&spots, compare_spots);
	struct view_spot *last = NULL;
	vec_for_each(spot, &spots) {
		if (last && compare_spots(last, spot) == 0) {
			last->spot.samples += spot->spot.samples;
			last->spot.events += spot->spot.events;
			last->spot.unchained += spot->spot.unchained;
			continue;
		}
		spot->module = &view->run->modules[spot->spot.at.module];
		const struct function *guess =
			last && last->module == spot->module ? last->function : NULL;
		spot->function = module_function_near(spot->module, guess, spot->spot.at.address);
		last = &spots.items[view->spot_count++];
		*last = *spot;
	}
	view->spots = spots.items;
	return spots.items;
}

/* Makes a row for each distinct name, and points the spots at them. */
static struct view_function *name_functions(struct view *view, struct view_spot *spots)
{
	VEC(struct view_function) rows = {0};
	for (size_t i = 0; i < view->spot_count; i++)
		if (i == 0 || !in_same_function(&spots[i - 1], &spots[i]))
			vec_push(&rows, function_of(&spots[i]));
	vec_sort(&rows, compare_functions_fully);
	size_t count = 0;
	vec_for_each(row, &rows)
		if (!count || compare_functions(&rows.items[count - 1], row) != 0)
			rows.items[count++] = *row;
	for (size_t i = 0; i < view->spot_count; i++) {
		struct view_function key = function_of(&spots[i]);
		spots[i].row = i && in_same_function(&spots[i - 1], &spots[i])
				       ? spots[i - 1].row
				       : (uint32_t)lower_bound(rows.items, count, sizeof key, &key,
							       compare_functions);
	}
	view->functions = rows.items;
	view->function_count = count;
	return rows.items;
}

static void sum_functions(struct view *view)
{
	struct view_spot *spots = merge_spots(view);
	struct view_function *rows = name_functions(view, spots);
	if (!spots || !rows)
		return;
	size_t width = view->recording_count;
	struct repeat *repeats =
		ARENA_NEW(&view->arena, struct repeat, view->function_count * width);
	for (size_t i = 0; i < width; i++) {
		const struct view_spot *merged = spots;
		for (size_t j = 0; j < view->recordings[i]->spot_count; j++) {
			const struct spot *spot = &view->recordings[i]->spots[j];
			while (location_compare(&merged->spot.at, &spot->at) != 0)
				merged++;
			repeats[merged->row * width + i].events += (double)spot->events;
			rows[merged->row].unchained += spot->unchained;
		}
	}
	for (size_t i = 0; i < view->function_count; i++) {
		rows[i].amount.repeats = repeats + i * width;
		amount_finish(view, &rows[i].amount);
		rows[i].amount.samples = 0;
	}
	for (size_t i = 0; i < view->spot_count; i++)
		rows[spots[i].row].amount.samples += (double)spots[i].spot.samples;
}

struct view_job {
	struct view_request *requests; /* with the events as the runs name them */
	struct view **views;
};

static void make_view(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct view_job *job = context;
	struct view *view = job->views[index] = xcalloc(1, sizeof *view);
	view->run = job->requests[index].run;
	add_recordings(view, job->requests[index].event);
	merge_ranges_and_chains(view);
	sum_functions(view);
}

struct error *view_create_several(const struct view_request *requests, size_t count,
				  struct view **ret)
{
	enum { RANGES_WORTH_A_THREAD = 2000 };
	AUTO_FREE struct view_request *chosen = xcalloc(count, sizeof *chosen);
	size_t ranges = 0;
	for (size_t i = 0; i < count; i++) {
		const struct run *run = chosen[i].run = requests[i].run;
		TRY(event_choose(run, requests[i].event, &chosen[i].event));
		for (size_t e = 0; e < run->profiles->event_count; e++)
			ranges += run->profiles->events[e].range_count;
	}
	unsigned threads = ranges >= RANGES_WORTH_A_THREAD ? parallel_default_threads() : 1;
	parallel_for(threads, count, make_view, &(struct view_job){chosen, ret});
	return NULL;
}

struct error *view_create(const struct run *run, const char *event, struct view **ret)
{
	return view_create_several(&(struct view_request){run, event}, 1, ret);
}

struct view *view_create_bare(const struct run *run, const char *event)
{
	CLEANUP(error_destroyp) struct error *missing = event_choose(run, event, &event);
	if (missing)
		return NULL;
	struct view *view = xcalloc(1, sizeof *view);
	view->run = run;
	add_recordings(view, event);
	return view;
}

void view_destroy(struct view *view)
{
	if (!view)
		return;
	free((void *)view->spots);
	free((void *)view->blocks);
	free((void *)view->chains);
	free((void *)view->functions);
	arena_free(&view->arena);
	free(view);
}

struct error *view_require_chains(const struct view *view)
{
	static const char *const causes[] = {
		[STACKS_NONE] = "has no branch stacks",
		[STACKS_FILTERED] = "has only some kinds of branch (-j), and chains need them all",
		[STACKS_CALL_STACK] =
			"has call stacks (--call-graph lbr), and chains need branch stacks",
	};
	if (view->stack_mode == STACKS_ALL)
		return NULL;
	CLEANUP(arena_free) struct arena arena = {0};
	return error_new("%s: event '%s' %s; record with `perf record -b`, or with `hsdb record` "
			 "on any machine, or see `hsdb report %s --functions`",
			 view->run->tag, view->event, causes[view->stack_mode],
			 shell_word(&arena, view->run->tag));
}

uint32_t view_find_chain(const struct view *view, uint64_t id)
{
	size_t at = lower_bound(view->chains, view->chain_count, sizeof *view->chains, &id,
				compare_u64);
	return at < view->chain_count && view->chains[at].id == id ? (uint32_t)at : NO_INDEX;
}

static int compare_block_start(const void *block, const void *start)
{
	return location_compare(&((const struct view_block *)block)->range.start, start);
}

size_t view_blocks_from(const struct view *view, struct location start)
{
	return lower_bound(view->blocks, view->block_count, sizeof *view->blocks, &start,
			   compare_block_start);
}

void amount_add(const struct view *view, struct arena *arena, struct amount *into,
		const struct amount *more)
{
	if (!into->repeats) {
		*into = *more;
		return;
	}
	struct repeat *sums = arena_copy(arena, into->repeats, view->recording_count, sizeof *sums);
	for (size_t i = 0; more->repeats && i < view->recording_count; i++) {
		sums[i].events += more->repeats[i].events;
		timing_add(&sums[i].cycles, &more->repeats[i].cycles);
	}
	into->repeats = sums;
	into->events += more->events;
	into->hits += more->hits;
	into->samples += more->samples;
	into->count += more->count;
	timing_add(&into->cycles, &more->cycles);
}

double amount_executions(const struct view *view, const struct amount *amount)
{
	if (!view->counts_cycles || timing_is_lower_bound(&amount->cycles))
		return NAN;
	return amount->events / timing_mean(&amount->cycles);
}
