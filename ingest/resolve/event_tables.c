/* Turns one event's tally into the sorted tables of its profile. */
#include "ingest/resolve/event_tables.h"

#include <string.h>

#include "base/sort.h"
#include "model/invariants.h"

static uint32_t *new_index(size_t count)
{
	return memset(xreallocarray(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

struct location event_tables_locate(const struct event_tables *tables, struct location seen)
{
	if (tables->numbering->discredited[seen.module])
		seen.address -= tables->modules->list.items[seen.module].bias;
	return (struct location){tables->numbering->index[seen.module], seen.address};
}

/* For what an event lacks: after all locations, and with no ties to break. */
static uint64_t rank_at_end(size_t index)
{
	return (uint64_t)UINT16_MAX << 48 | index;
}

static struct location probe_location(const struct event_tables *tables, uint32_t index)
{
	return event_tables_locate(tables, tables->code->probes.items[index].ip);
}

static int compare_probes(uint32_t left, uint32_t right, const void *tables)
{
	struct location a = probe_location(tables, left), b = probe_location(tables, right);
	return location_compare(&a, &b);
}

static void build_spots(struct event_tables *tables, struct arena *arena)
{
	const struct tally *tally = tables->tally;
	size_t count = tally->probes.count, sampled = 0;
	AUTO_FREE uint64_t *ranks = xreallocarray(NULL, count, sizeof *ranks);
	for (uint32_t i = 0; i < count; i++) {
		ranks[i] = tally->probes.items[i].samples ? location_rank(probe_location(tables, i))
							  : rank_at_end(i);
		sampled += tally->probes.items[i].samples != 0;
	}
	AUTO_FREE uint32_t *order = order_by_keys(ranks, count, compare_probes, tables);
	struct event_profile *profile = tables->profile;
	profile->spots = tables->spots = ARENA_NEW(arena, struct spot, sampled);
	tables->spot_of_probe = new_index(count);
	for (size_t i = 0; i < sampled; i++) {
		const struct probe_tally *probe = &tally->probes.items[order[i]];
		struct location at = probe_location(tables, order[i]);
		profile->spot_count +=
			!profile->spot_count ||
			location_compare(&tables->spots[profile->spot_count - 1].at, &at) != 0;
		struct spot *spot = &tables->spots[profile->spot_count - 1];
		spot->at = at;
		spot->samples += probe->samples;
		spot->events += probe->events;
		profile->samples += probe->samples;
		profile->events += probe->events;
		tables->spot_of_probe[order[i]] = (uint32_t)profile->spot_count - 1;
	}
}

static int compare_stretches(uint32_t left, uint32_t right, const void *context)
{
	const struct event_tables *tables = context;
	const struct stretch *a = &tables->code->stretches.items[left];
	const struct stretch *b = &tables->code->stretches.items[right];
	struct location a_start = event_tables_locate(tables, a->start);
	struct location b_start = event_tables_locate(tables, b->start);
	int order = location_compare(&a_start, &b_start);
	return order ? order : COMPARE(a->end, b->end);
}

/* Completes a range of the tally. False if this event lacks it, or its binary proved wrong. */
static bool complete_range(struct event_tables *tables, size_t index)
{
	const struct stretch *stretch = &tables->code->stretches.items[index];
	struct range *range = &tables->tally->ranges.items[index];
	if (tables->numbering->discredited[stretch->start.module]) {
		tables->profile->dropped[DROP_UNDECODABLE] += range->count;
		range->count = 0;
	}
	range->start = event_tables_locate(tables, stretch->start);
	range->end = stretch->end;
	range->instructions = stretch->instructions;
	range->backward = 2 * tables->tally->backward.items[index] > range->count;
	return range->count;
}

/* The tally's ranges are sorted where they are, and become the profile's. */
void event_tables_build_ranges(struct event_tables *tables, struct arena *arena)
{
	struct tally *tally = tables->tally;
	memcpy(tables->profile->dropped, tally->dropped, sizeof tally->dropped);
	size_t tallied = tally->ranges.count, count = 0;
	AUTO_FREE uint64_t *ranks = xreallocarray(NULL, tallied, sizeof *ranks);
	for (size_t i = 0; i < tallied; i++) {
		bool kept = complete_range(tables, i);
		ranks[i] = kept ? location_rank(tally->ranges.items[i].start) : rank_at_end(i);
		count += kept;
	}
	AUTO_FREE uint32_t *order = order_by_keys(ranks, tallied, compare_stretches, tables);
	permute(tally->ranges.items, tallied, sizeof(struct range), order);
	tables->profile->ranges = tables->ranges = arena_own(
		arena, xreallocarray(STEAL(tally->ranges.items), count, sizeof(struct range)));
	tables->profile->range_count = count;
	vec_free(&tally->ranges);

	tables->range_of_stretch = new_index(tallied);
	tables->range_offsets = xreallocarray(NULL, count, sizeof *tables->range_offsets);
	for (uint32_t i = 0; i < count; i++) {
		tables->range_offsets[i] = tables->code->stretches.items[order[i]].start_offset;
		tables->range_of_stretch[order[i]] = i;
	}
}

static void build_branches(const struct event_tables *tables, struct arena *arena)
{
	const struct tally *tally = tables->tally;
	struct branch_totals *taken = &tables->profile->taken;
	*taken = (struct branch_totals){.cycles = tally->cycles, .outcomes = tally->outcomes};
	struct taken_branch *branches =
		arena_own(arena, xreallocarray(NULL, tally->edges.count, sizeof *branches));
	size_t count = 0;
	for (size_t i = 0; i < tally->edges.count; i++) {
		const struct edge *edge = &tables->code->edges.items[i];
		struct edge_tally counted = tally->edges.items[i];
		enum branch_kind kind = tables->numbering->discredited[edge->from.module]
						? BRANCH_UNKNOWN
						: edge->kind;
		taken->by_kind[kind] += counted.count;
		taken->cond_backward += kind == BRANCH_COND && edge->backward ? counted.count : 0;
		if (counted.count)
			branches[count++] =
				(struct taken_branch){event_tables_locate(tables, edge->from),
						      event_tables_locate(tables, edge->to), kind,
						      counted.count, counted.mispredicted};
	}
	tables->profile->taken_branches = branches;
	tables->profile->taken_branch_count = taken_branches_fold(branches, count);
}

/* The ids are all still 0, so this goes by the ranges. */
static int compare_paths(uint32_t left, uint32_t right, const void *context)
{
	const struct chain *chains = context;
	return chain_order(&chains[left], &chains[right]);
}

/* A chain through a discredited binary gets no ranges. `*next` is where they go, and advances. */
static struct chain chain_from_tally(const struct event_tables *tables,
				     const struct chain_tally *counted, uint32_t **next)
{
	uint32_t *ranges = *next;
	for (size_t i = 0; i < counted->length; i++) {
		ranges[i] = tables->range_of_stretch[tables->tally->pool.items[counted->first + i]];
		if (ranges[i] == NO_INDEX)
			return (struct chain){0};
	}
	*next += counted->length;
	return (struct chain){.ranges = ranges,
			      .range_count = counted->length,
			      .count = counted->count,
			      .cycles = counted->cycles};
}

/* It rises with the chain's first two ranges. */
static uint64_t path_rank(const struct chain *chain)
{
	if (!chain->range_count)
		return UINT64_MAX;
	return (uint64_t)chain->ranges[0] << 32 | (chain->range_count > 1 ? chain->ranges[1] : 0);
}

/* Tallies that differ only in their exits are one chain. */
void event_tables_build_chains(struct event_tables *tables, struct arena *arena)
{
	const struct tally *tally = tables->tally;
	size_t tallied = tally->chains.count, distinct = 0, steps = 0;
	vec_for_each(counted, &tally->chains)
		steps += counted->length;
	struct chain *chains = arena_own(arena, xreallocarray(NULL, tallied, sizeof *chains));
	uint32_t *next = arena_own(arena, xreallocarray(NULL, steps, sizeof *next));
	AUTO_FREE uint64_t *ranks = xreallocarray(NULL, tallied, sizeof *ranks);
	for (size_t i = 0; i < tallied; i++) {
		chains[i] = chain_from_tally(tables, &tally->chains.items[i], &next);
		ranks[i] = path_rank(&chains[i]);
	}
	AUTO_FREE uint32_t *order = order_by_keys(ranks, tallied, compare_paths, chains);
	permute(chains, tallied, sizeof *chains, order);
	tables->chain_of_tally = new_index(tallied);
	for (size_t i = 0; i < tallied && chains[i].range_count; i++) {
		if (i && ranks[order[i - 1]] == ranks[order[i]] &&
		    chain_order(&chains[distinct - 1], &chains[i]) == 0) {
			chains[distinct - 1].count += chains[i].count;
			timing_add(&chains[distinct - 1].cycles, &chains[i].cycles);
		} else {
			chains[distinct++] = chains[i];
		}
		tables->chain_of_tally[order[i]] = (uint32_t)distinct - 1;
	}
	tables->profile->chains = tables->chains = chains;
	tables->profile->chain_count = distinct;
}

void event_tables_build_spots(struct event_tables *tables, struct arena *arena)
{
	struct event_profile *profile = tables->profile;
	profile->branches = tables->tally->branches;
	profile->stack_depth = tables->tally->stack_depth;
	build_spots(tables, arena);
	build_branches(tables, arena);
}

void event_tables_free(struct event_tables *tables)
{
	free(tables->spot_of_probe);
	free(tables->range_of_stretch);
	free(tables->chain_of_tally);
	free(tables->range_offsets);
}
