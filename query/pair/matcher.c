/* The order of the steps, and the exact ones, which pair most items and need no traces. */
#include "query/pair/matcher.h"

#include "base/hash.h"

typedef uint64_t item_key(struct matcher *matcher, enum side side, uint32_t index);

static void matcher_init(struct matcher *matcher, struct atlas *atlas, struct tracer *tracer)
{
	*matcher = (struct matcher){.atlas = atlas, .tracer = tracer, .comparer = {.atlas = atlas}};
}

void matcher_free(struct matcher *matcher)
{
	comparer_free(&matcher->comparer);
	arena_free(&matcher->arena);
}

const struct trace *item_trace(struct matcher *matcher, enum side side, uint32_t index)
{
	struct item *item = &matcher->items[side][index];
	if (!item->trace)
		item->trace = tracer_trace(matcher->tracer, side, item->paths);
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

static void match_by_key(struct matcher *matcher, item_key *key_of)
{
	struct key_lists lists;
	uint64_t *keys[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		lists.counts[side] = matcher->counts[side];
		lists.keys[side] = keys[side] = xcalloc(lists.counts[side], sizeof(uint64_t));
		for (uint32_t i = 0; i < lists.counts[side]; i++)
			if (item_is_free(&matcher->items[side][i]))
				keys[side][i] = key_of(matcher, side, i);
	}
	AUTO_FREE uint32_t *partners = match_keys(&lists, REPEATS_SKIPPED);
	for (uint32_t i = 0; i < lists.counts[SIDE_OLD]; i++)
		if (partners[i] != NO_INDEX)
			matcher->items[SIDE_OLD][i].group =
				matcher->items[SIDE_NEW][partners[i]].group =
					matcher->group_count++;
	free(keys[SIDE_OLD]);
	free(keys[SIDE_NEW]);
}

static bool is_in_same_build(const struct matcher *matcher, enum side side,
			     const struct view_path *path)
{
	const struct atlas *atlas = matcher->atlas;
	for (uint32_t i = 0; i < path->block_count; i++) {
		uint32_t module = atlas->views[side]->blocks[path->blocks[i]].range.start.module;
		const struct link *link = links_find(&atlas->links, side, module);
		if (!link || !link->identical)
			return false;
	}
	return true;
}

/* Whether any item is left that the maps could help. */
static bool needs_maps(const struct matcher *matcher)
{
	for (enum side side = 0; side < SIDE_COUNT; side++)
		for (uint32_t i = 0; i < matcher->counts[side]; i++)
			if (item_is_free(&matcher->items[side][i]) &&
			    !matcher->items[side][i].closed)
				return true;
	return false;
}

static const struct range_summary *summary_of(struct matcher *matcher, enum side side,
					      uint32_t index, uint32_t range)
{
	return tracer_summary(matcher->tracer, side,
			      matcher->items[side][index].paths->blocks[range]);
}

static void classify_free_items(struct matcher *matcher)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (uint32_t i = 0; i < matcher->counts[side]; i++) {
			struct item *item = &matcher->items[side][i];
			if (item->group != NO_INDEX)
				continue;
			item->closed = true;
			for (uint32_t k = 0; k < item->paths->block_count; k++) {
				const struct range_summary *summary =
					summary_of(matcher, side, i, k);
				item->closed = item->closed && summary->offsets;
				item->stranded = item->stranded || summary->stranded;
			}
		}
	}
}

static uint64_t id_key(struct matcher *matcher, enum side side, uint32_t index)
{
	return matcher->items[side][index].closed
		       ? hash_mix(matcher->atlas->views[side]->chains[index].id, 0)
		       : 0;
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
	uint64_t key = 0;
	const struct item *item = &matcher->items[side][index];
	for (uint32_t k = 0; item->closed && k < item->paths->block_count; k++)
		key = hash_mix(key, summary_of(matcher, side, index, k)->offsets);
	return key;
}

void match_chains(struct atlas *atlas, struct tracer *tracer, struct matcher *ret)
{
	matcher_init(ret, atlas, tracer);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = atlas->views[side];
		ret->counts[side] = (uint32_t)view->chain_count;
		ret->items[side] = ARENA_NEW(&ret->arena, struct item, view->chain_count);
		for (size_t i = 0; i < view->chain_count; i++) {
			const struct view_chain *chain = &view->chains[i];
			ret->items[side][i] =
				item_of(chain->paths, chain->path_count, &chain->amount);
			ret->items[side][i].closed = is_in_same_build(ret, side, chain->paths);
		}
		scale_frequencies(ret->items[side], ret->counts[side]);
	}
	match_by_key(ret, id_key);
	if (!needs_maps(ret))
		return;
	classify_free_items(ret);
	match_by_key(ret, sites_key);
	match_by_key(ret, offsets_key);
	if (!needs_maps(ret))
		return;
	match_alike(ret, true);
	match_copies(ret);
}

static uint64_t address_key(struct matcher *matcher, enum side side, uint32_t index)
{
	const struct range *range = &matcher->atlas->views[side]->blocks[index].range;
	uint64_t link = matcher->atlas->links.of_module[side][range->start.module];
	return matcher->items[side][index].closed
		       ? hash_mix(hash_mix(link << 48, range->start.address), range->end)
		       : 0;
}

static uint64_t open_sites_key(struct matcher *matcher, enum side side, uint32_t index)
{
	return matcher->items[side][index].closed ? 0 : sites_key(matcher, side, index);
}

static uint64_t sites_and_routine_key(struct matcher *matcher, enum side side, uint32_t index)
{
	uint64_t key = open_sites_key(matcher, side, index);
	return key ? hash_mix(key, summary_of(matcher, side, index, 0)->routine) : 0;
}

void match_ranges(struct atlas *atlas, struct tracer *tracer, struct matcher *ret)
{
	matcher_init(ret, atlas, tracer);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = atlas->views[side];
		ret->counts[side] = (uint32_t)view->block_count;
		ret->items[side] = ARENA_NEW(&ret->arena, struct item, view->block_count);
		struct view_path *paths =
			ARENA_NEW(&ret->arena, struct view_path, view->block_count);
		uint32_t *indices = ARENA_NEW(&ret->arena, uint32_t, view->block_count);
		for (uint32_t i = 0; i < view->block_count; i++) {
			indices[i] = i;
			paths[i] = (struct view_path){.blocks = &indices[i], .block_count = 1};
			ret->items[side][i] = item_of(&paths[i], 1, &view->blocks[i].amount);
			ret->items[side][i].closed = is_in_same_build(ret, side, &paths[i]);
		}
		scale_frequencies(ret->items[side], ret->counts[side]);
	}
	match_by_key(ret, address_key);
	if (!needs_maps(ret))
		return;
	classify_free_items(ret);
	match_by_key(ret, offsets_key);
	match_by_key(ret, sites_and_routine_key);
	match_by_key(ret, open_sites_key);
	match_alike(ret, false);
}
