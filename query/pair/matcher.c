/* The order of the steps, and the exact ones, which pair most items and need no traces. */
#include "query/pair/matcher.h"

#include <string.h>

#include "base/hash.h"

typedef uint64_t item_key(struct matcher *matcher, enum side side, uint32_t index);

/* Whether two items with equal keys are a pair. */
typedef bool item_check(struct matcher *matcher, uint32_t before, uint32_t after);

/* The shares of a run's events, in its coldest free items, that the tolerant step passes over. */
static const double RARE_SHARE = 0.008, NEGLIGIBLE_SHARE = 0.002;
static const double SAME_LINES_SCORE = 0.85;

enum { ALWAYS_SEARCHED = 400 };

static void matcher_init(struct matcher *matcher, struct position_map *positions,
			 struct trace_cache *traces)
{
	*matcher = (struct matcher){
		.positions = positions, .traces = traces, .comparer = {.positions = positions}};
}

void matcher_free(struct matcher *matcher)
{
	vec_free(&matcher->left[SIDE_OLD]);
	vec_free(&matcher->left[SIDE_NEW]);
	comparer_free(&matcher->comparer);
	arena_free(&matcher->arena);
}

const struct trace *item_trace(struct matcher *matcher, enum side side, uint32_t index)
{
	struct item *item = &matcher->items[side][index];
	if (!item->trace)
		item->trace = trace_of_path(matcher->traces, side, item->paths);
	return item->trace;
}

double frequency_ratio(const struct item *a, const struct item *b)
{
	return MIN(a->frequency, b->frequency) / MAX(a->frequency, b->frequency);
}

static struct item item_of(const struct view_path *paths, size_t count, const struct amount *amount)
{
	/* Two more sightings each keep the ratios of rare items from meaning much. */
	return (struct item){.paths = paths,
			     .path_count = count,
			     .events = amount->events,
			     .frequency = (double)amount->count + 2,
			     .group = NO_INDEX};
}

static void scale_frequencies(struct item *items, uint32_t count)
{
	double total = 0;
	for (uint32_t i = 0; i < count; i++)
		total += items[i].frequency;
	for (uint32_t i = 0; i < count; i++)
		items[i].frequency /= total;
}

static void join_items(struct matcher *matcher, uint32_t before, uint32_t after)
{
	matcher->items[SIDE_OLD][before].group = matcher->items[SIDE_NEW][after].group =
		matcher->group_count++;
}

static void keep_free_items(struct matcher *matcher)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t count = 0;
		vec_for_each(index, &matcher->left[side])
			if (item_is_free(&matcher->items[side][*index]))
				matcher->left[side].items[count++] = *index;
		matcher->left[side].count = count;
	}
}

static void match_by_key(struct matcher *matcher, item_key *key_of, item_check *check)
{
	struct key_lists lists;
	uint64_t *keys[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = (uint32_t)matcher->left[side].count;
		lists.keys[side] = keys[side] = xcalloc(lists.counts[side], sizeof(uint64_t));
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			keys[side][i] = key_of(matcher, side, matcher->left[side].items[i]);
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++) {
		if (partners[i] == NO_INDEX)
			continue;
		const uint32_t before = matcher->left[SIDE_OLD].items[i],
			       after = matcher->left[SIDE_NEW].items[partners[i]];
		if (!check || check(matcher, before, after))
			join_items(matcher, before, after);
	}
	free(keys[SIDE_OLD]);
	free(keys[SIDE_NEW]);
	keep_free_items(matcher);
}

/* Both views have their chains in the order of their ids, so this needs no keys. */
static void match_by_id(struct matcher *matcher, item_check *check)
{
	const struct view *const *views = matcher->positions->views;
	const uint32_t *after = matcher->left[SIDE_NEW].items;
	size_t at = 0, count = matcher->left[SIDE_NEW].count;
	vec_for_each(before, &matcher->left[SIDE_OLD]) {
		const uint64_t id = views[SIDE_OLD]->chains[*before].id;
		while (at < count && views[SIDE_NEW]->chains[after[at]].id < id)
			at++;
		if (at < count && views[SIDE_NEW]->chains[after[at]].id == id &&
		    check(matcher, *before, after[at]))
			join_items(matcher, *before, after[at]);
	}
	keep_free_items(matcher);
}

static unsigned flags_of_path(const uint8_t *block_flags, const struct view_path *path)
{
	unsigned all = 0;
	for (uint32_t k = 0; k < path->block_count; k++)
		all |= block_flags[path->blocks[k]];
	return all;
}

/* What the modules alone tell of the items. */
static void classify_by_module(struct matcher *matcher, enum side side)
{
	enum { NEEDS_MAPS = 1, NO_COUNTERPART = 2 };
	const struct view *view = matcher->positions->views[side];
	AUTO_FREE uint8_t *module_flags = xcalloc(view->run->module_count, 1);
	for (uint32_t i = 0; i < view->run->module_count; i++) {
		const struct module_pair *pair =
			module_pairs_find(&matcher->positions->pairs, side, i);
		/* The id of code without a symbol holds its module's name. */
		if (!pair)
			module_flags[i] = NO_COUNTERPART;
		else if (!pair->identical ||
			 strcmp(pair->modules[SIDE_OLD]->name, pair->modules[SIDE_NEW]->name) != 0)
			module_flags[i] = NEEDS_MAPS;
	}
	vec_reserve(&matcher->left[side], matcher->counts[side]);
	AUTO_FREE uint8_t *flags = xmalloc(view->block_count);
	for (size_t i = 0; i < view->block_count; i++)
		flags[i] = module_flags[view->blocks[i].range.start.module];
	for (uint32_t i = 0; i < matcher->counts[side]; i++) {
		struct item *item = &matcher->items[side][i];
		unsigned all = flags_of_path(flags, item->paths);
		/* Recordings may have had two builds of a module, and only one has a counterpart.
		 */
		while (all & NO_COUNTERPART && item->path_count > 1) {
			item->path_count--;
			all = flags_of_path(flags, ++item->paths);
		}
		item->closed = !all;
		item->unpairable = all & NO_COUNTERPART;
		if (!item->unpairable)
			vec_push(&matcher->left[side], i);
	}
}

/* Whether any item is left that the maps could help. */
static bool needs_maps(const struct matcher *matcher)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		vec_for_each(index, &matcher->left[side])
			if (!matcher->items[side][*index].closed)
				return true;
	return false;
}

static const struct range_summary *summary_of(struct matcher *matcher, enum side side,
					      uint32_t index, uint32_t range)
{
	return &matcher->summaries[side][matcher->items[side][index].paths->blocks[range]];
}

static void summarize_ranges(struct matcher *matcher)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		matcher->summaries[side] = range_summaries(matcher->positions, side);
}

static void classify_by_ranges(struct matcher *matcher)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(index, &matcher->left[side]) {
			struct item *item = &matcher->items[side][*index];
			item->closed = true;
			for (uint32_t k = 0; k < item->paths->block_count; k++) {
				const struct range_summary *summary =
					summary_of(matcher, side, *index, k);
				item->closed = item->closed && summary->offsets;
				item->unpairable = item->unpairable || summary->unpairable;
				item->by_shape = item->by_shape || summary->by_shape;
			}
		}
	}
	keep_free_items(matcher);
}

static bool are_closed(struct matcher *matcher, uint32_t before, uint32_t after)
{
	return matcher->items[SIDE_OLD][before].closed && matcher->items[SIDE_NEW][after].closed;
}

/* Whether two chains pass the same bytes of unchanged functions. If so, they are closed. */
static bool close_if_unchanged(struct matcher *matcher, uint32_t before, uint32_t after)
{
	struct item *a = &matcher->items[SIDE_OLD][before], *b = &matcher->items[SIDE_NEW][after];
	if (a->paths->block_count != b->paths->block_count)
		return false;
	for (uint32_t k = 0; k < a->paths->block_count; k++) {
		const uint64_t offsets = summary_of(matcher, SIDE_OLD, before, k)->offsets;
		if (!offsets || offsets != summary_of(matcher, SIDE_NEW, after, k)->offsets)
			return false;
	}
	return a->closed = b->closed = true;
}

/* Within one build. The first release gave the chains of some lambdas other ids. */
static uint64_t address_key(struct matcher *matcher, enum side side, uint32_t index)
{
	const struct item *item = &matcher->items[side][index];
	uint64_t key = 0;
	for (uint32_t i = 0; item->closed && i < item->paths->block_count; i++) {
		const struct range *range =
			&matcher->positions->views[side]->blocks[item->paths->blocks[i]].range;
		uint64_t pair = matcher->positions->pairs.of_module[side][range->start.module];
		key = hash_mix(hash_mix(key + (pair << 48), range->start.address), range->end);
	}
	return key;
}

/* The id as it would be, had no line shifted and nothing been renamed. */
static uint64_t sites_key(struct matcher *matcher, enum side side, uint32_t index)
{
	uint64_t key = 0;
	for (uint32_t k = 0; k < matcher->items[side][index].paths->block_count; k++)
		key = hash_mix(key, summary_of(matcher, side, index, k)->sites);
	return key;
}

static uint64_t offsets_key(struct matcher *matcher, enum side side, uint32_t index)
{
	const struct item *item = &matcher->items[side][index];
	uint64_t key = 0;
	for (uint32_t k = 0; item->closed && k < item->paths->block_count; k++)
		key = hash_mix(key, summary_of(matcher, side, index, k)->offsets);
	return key;
}

static bool lacks_some(const struct token_set *set, const struct token_set *other)
{
	return (other->words[0] & ~set->words[0]) || (other->words[1] & ~set->words[1]);
}

/* A range has the same ends whichever arm of an `if` the compiler put between them. */
static bool take_same_ways(struct matcher *matcher, uint32_t before, uint32_t after)
{
	const struct view_path *a = matcher->items[SIDE_OLD][before].paths,
			       *b = matcher->items[SIDE_NEW][after].paths;
	for (uint32_t k = 0; k < MIN(a->block_count, b->block_count); k++) {
		const struct range_summary *x = summary_of(matcher, SIDE_OLD, before, k);
		const struct range_summary *y = summary_of(matcher, SIDE_NEW, after, k);
		if (!(x->offsets && y->offsets) && lacks_some(&x->lines, &y->lines) &&
		    lacks_some(&y->lines, &x->lines) &&
		    traces_part_at_branch(&matcher->comparer,
					  trace_of_range(matcher->traces, SIDE_OLD, a->blocks[k]),
					  trace_of_range(matcher->traces, SIDE_NEW, b->blocks[k])))
			return false;
	}
	return true;
}

/* The lines that are passed, in any layout. */
static uint64_t rare_lines_key(struct matcher *matcher, enum side side, uint32_t index)
{
	const struct item *item = &matcher->items[side][index];
	if (item->closed)
		return 0;
	struct token_set lines = {0};
	for (uint32_t k = 0; k < item->paths->block_count; k++)
		token_set_join(&lines, &summary_of(matcher, side, index, k)->lines);
	return hash_mix(hash_mix(0, lines.words[0]), lines.words[1]);
}

static bool are_alike(struct matcher *matcher, uint32_t before, uint32_t after)
{
	return compare_traces(&matcher->comparer, item_trace(matcher, SIDE_OLD, before),
			      item_trace(matcher, SIDE_NEW, after))
		       .score >= SAME_LINES_SCORE;
}

static int compare_events(const void *left, const void *right)
{
	const struct item *a = *(const struct item *const *)left,
			  *b = *(const struct item *const *)right;
	if (a->events != b->events)
		return COMPARE(a->events, b->events);
	return a->frequency != b->frequency ? COMPARE(a->frequency, b->frequency) : COMPARE(a, b);
}

/* Most free items were seen once or twice, and their counterparts not at all. */
static void flag_rare_items(struct matcher *matcher, enum side side)
{
	AUTO_FREE VEC(struct item *) order = {0};
	vec_for_each(index, &matcher->left[side])
		vec_push(&order, &matcher->items[side][*index]);
	vec_sort(&order, compare_events);
	double sum = 0, total = (double)matcher->positions->views[side]->events;
	for (size_t i = 0; i + ALWAYS_SEARCHED < order.count; i++) {
		sum += order.items[i]->events;
		order.items[i]->rare = sum < RARE_SHARE * total;
		order.items[i]->negligible = sum < NEGLIGIBLE_SHARE * total;
	}
}

static void match_tolerantly(struct matcher *matcher, bool allow_pieces)
{
	flag_rare_items(matcher, SIDE_OLD);
	flag_rare_items(matcher, SIDE_NEW);
	match_alike(matcher, allow_pieces);
	keep_free_items(matcher);
	match_by_key(matcher, rare_lines_key, are_alike);
}

void match_chains(struct position_map *positions, struct trace_cache *traces, struct matcher *ret)
{
	matcher_init(ret, positions, traces);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = positions->views[side];
		ret->counts[side] = (uint32_t)view->chain_count;
		ret->items[side] = ARENA_NEW(&ret->arena, struct item, view->chain_count);
		for (size_t i = 0; i < view->chain_count; i++) {
			const struct view_chain *chain = &view->chains[i];
			ret->items[side][i] =
				item_of(chain->paths, chain->path_count, &chain->amount);
		}
		classify_by_module(ret, side);
		scale_frequencies(ret->items[side], ret->counts[side]);
	}
	match_by_id(ret, are_closed);
	match_by_key(ret, address_key, NULL);
	if (!needs_maps(ret))
		return;
	summarize_ranges(ret);
	match_by_id(ret, close_if_unchanged);
	classify_by_ranges(ret);
	match_by_key(ret, sites_key, take_same_ways);
	match_by_key(ret, offsets_key, NULL);
	if (!needs_maps(ret))
		return;
	match_tolerantly(ret, true);
	match_copies(ret);
}

static uint64_t open_sites_key(struct matcher *matcher, enum side side, uint32_t index)
{
	return matcher->items[side][index].closed ? 0 : sites_key(matcher, side, index);
}

static uint64_t sites_and_function_key(struct matcher *matcher, enum side side, uint32_t index)
{
	uint64_t key = open_sites_key(matcher, side, index);
	return key ? hash_mix(key, summary_of(matcher, side, index, 0)->compiled) : 0;
}

void match_ranges(struct position_map *positions, struct trace_cache *traces, struct matcher *ret)
{
	matcher_init(ret, positions, traces);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = positions->views[side];
		ret->counts[side] = (uint32_t)view->block_count;
		ret->items[side] = ARENA_NEW(&ret->arena, struct item, view->block_count);
		struct view_path *paths =
			ARENA_NEW(&ret->arena, struct view_path, view->block_count);
		uint32_t *indices = ARENA_NEW(&ret->arena, uint32_t, view->block_count);
		for (uint32_t i = 0; i < view->block_count; i++) {
			indices[i] = i;
			paths[i] = (struct view_path){.blocks = &indices[i], .block_count = 1};
			ret->items[side][i] = item_of(&paths[i], 1, &view->blocks[i].amount);
		}
		classify_by_module(ret, side);
		scale_frequencies(ret->items[side], ret->counts[side]);
	}
	match_by_key(ret, address_key, NULL);
	if (!needs_maps(ret))
		return;
	summarize_ranges(ret);
	classify_by_ranges(ret);
	match_by_key(ret, offsets_key, NULL);
	match_by_key(ret, sites_and_function_key, take_same_ways);
	match_by_key(ret, open_sites_key, take_same_ways);
	match_tolerantly(ret, false);
}
