/* Divides the samples among the chains and ranges that were running. */
#include "ingest/resolve/hits.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"

enum { PREFETCH_AHEAD = 8 };

/* A place at which a range occurs in a chain. */
struct occurrence {
	uint32_t tally : 28, position : 4;
	uint32_t neighbour; /* the stretch on the side that stacks show, or NO_INDEX */
};

/*
 * Shares are summed in fixed point, with 32 bits after the point, so that the result does not
 * depend on the order of the samples.
 */
struct event_share {
	uint64_t whole, fraction;
};

struct division {
	const struct event_tables *tables;
	const uint64_t *reach; /* for each range, the highest end among its module's up to it */
	size_t started;	       /* how many ranges start at or before the spot in hand */
	const uint32_t *first_occurrence; /* for each range, and one more */
	const struct occurrence *occurrences;
	struct event_share *chain_shares, *range_shares;
	uint64_t *chained; /* for each spot */
	VEC(uint32_t) ranges, candidates;
};

static void share_add(struct event_share *share, uint64_t events, uint64_t weight, uint64_t total)
{
	if (weight == total) {
		share->whole += events;
		return;
	}
	double part = (double)events * ((double)weight / (double)total), whole = floor(part);
	share->whole += whole < 0x1p64 ? (uint64_t)whole : events;
	share->fraction += (uint64_t)((part - whole) * 0x1p32);
}

static float share_value(const struct event_share *share)
{
	return (float)((double)share->whole + (double)share->fraction / 0x1p32);
}

static const uint64_t *find_reach(const struct event_tables *tables, struct arena *arena)
{
	const struct range *ranges = tables->ranges;
	uint64_t *reach = ARENA_NEW(arena, uint64_t, tables->profile->range_count);
	for (size_t i = 0; i < tables->profile->range_count; i++) {
		bool goes_on = i && ranges[i - 1].start.module == ranges[i].start.module;
		reach[i] = goes_on ? MAX(reach[i - 1], ranges[i].end) : ranges[i].end;
	}
	return reach;
}

static void index_occurrences(struct division *division, struct arena *arena)
{
	const struct event_tables *tables = division->tables;
	const struct tally *tally = tables->tally;
	size_t range_count = tables->profile->range_count;
	uint32_t *first = ARENA_NEW(arena, uint32_t, range_count + 1);
	for (size_t i = 0; i < tally->chains.count; i++) {
		const struct chain_tally *chain = &tally->chains.items[i];
		for (size_t at = 0; tables->chain_of_tally[i] != NO_INDEX && at < chain->length;
		     at++)
			first[tables->range_of_stretch[tally->pool.items[chain->first + at]]]++;
	}
	for (size_t range = 0; range < range_count; range++)
		first[range + 1] += first[range];

	/* Each range's part is filled from its end. */
	struct occurrence *occurrences = ARENA_NEW(arena, struct occurrence, first[range_count]);
	for (uint32_t i = 0; i < tally->chains.count; i++) {
		const uint32_t *stretches = tally->pool.items + tally->chains.items[i].first;
		uint32_t length =
			tables->chain_of_tally[i] == NO_INDEX ? 0 : tally->chains.items[i].length;
		for (uint32_t at = 0; at < length; at++) {
			uint32_t next_to = tables->software ? at + 1 : at - 1;
			occurrences[--first[tables->range_of_stretch[stretches[at]]]] =
				(struct occurrence){i & 0xfffffff, at & 15,
						    next_to < length ? stretches[next_to]
								     : NO_INDEX};
		}
	}
	division->first_occurrence = first;
	division->occurrences = occurrences;
}

/*
 * The ranges that hold the IP, and agree with the end of its range that the stack shows. IPs come
 * in rising order.
 */
static void find_ranges(struct division *division, const struct placement *placement,
			struct location ip)
{
	const struct event_tables *tables = division->tables;
	uint64_t bound = placement->stretch == NO_INDEX
				 ? tables->code->probes.items[placement->probe].bound
				 : tables->code->stretches.items[placement->stretch].start.address;
	bool placed = placement->placed;
	division->ranges.count = 0;
	while (division->started < tables->profile->range_count &&
	       location_compare(&tables->ranges[division->started].start, &ip) <= 0)
		division->started++;
	size_t at = division->started;
	while (at-- && tables->ranges[at].start.module == ip.module &&
	       division->reach[at] >= ip.address) {
		const struct range *range = &tables->ranges[at];
		if (range->end >= ip.address &&
		    (!placed || bound == (tables->software ? range->end : range->start.address)))
			vec_push(&division->ranges, (uint32_t)at);
	}
}

static bool same_stretches(const uint32_t *left, const uint32_t *right, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (left[i] != right[i])
			return false;
	return true;
}

/*
 * Whether the chain's first `position` ranges can be the ones before the IP. Where the stack shows
 * no cut, the chain must start before what it shows, or at a cut that only length forced.
 */
static bool fits_before(const uint32_t *pool, const struct chain_tally *chain, size_t position,
			const struct placement *placement)
{
	size_t known = placement->length, shared = MIN(known, position);
	if (placement->anchored ? position != known : position <= known && !chain->continues)
		return false;
	return same_stretches(pool + chain->first + position - shared,
			      pool + placement->first + known - shared, shared);
}

/* The mirror image, for software stacks: whether the rest of the chain can be what followed. */
static bool fits_after(const uint32_t *pool, const struct chain_tally *chain, size_t position,
		       const struct placement *placement)
{
	size_t known = placement->length, rest = chain->length - 1 - position;
	bool ends_fit = rest > known	? !placement->anchored
			: rest == known ? chain->exit == placement->exit
					: chain->exit == NO_INDEX;
	return ends_fit && same_stretches(pool + chain->first + position + 1,
					  pool + placement->first, MIN(known, rest));
}

static void find_candidates(struct division *division, const struct placement *placement)
{
	const struct tally *tally = division->tables->tally;
	bool placed = placement->placed, software = division->tables->software;
	uint32_t neighbour = NO_INDEX;
	if (placed && placement->length)
		neighbour =
			tally->pool
				.items[placement->first + (software ? 0 : placement->length - 1U)];
	division->candidates.count = 0;
	vec_for_each(range, &division->ranges) {
		for (uint32_t i = division->first_occurrence[*range];
		     i < division->first_occurrence[*range + 1]; i++) {
			const struct occurrence *found = &division->occurrences[i];
			/* Most can be ruled out without fetching the chain. */
			if (neighbour != found->neighbour && neighbour != NO_INDEX &&
			    found->neighbour != NO_INDEX)
				continue;
			const struct chain_tally *chain = &tally->chains.items[found->tally];
			if (!placed || (software ? fits_after(tally->pool.items, chain,
							      found->position, placement)
						 : fits_before(tally->pool.items, chain,
							       found->position, placement)))
				vec_push(&division->candidates, found->tally);
		}
	}
}

static void divide_placement(struct division *division, const struct placement *placement)
{
	const struct event_tables *tables = division->tables;
	uint32_t spot = tables->spot_of_probe[placement->probe];
	find_ranges(division, placement, tables->spots[spot].at);
	uint64_t total = 0;
	vec_for_each(range, &division->ranges)
		total += tables->ranges[*range].count;
	vec_for_each(range, &division->ranges)
		share_add(&division->range_shares[*range], placement->events,
			  tables->ranges[*range].count, total);

	find_candidates(division, placement);
	const struct chain_tally *chains = tables->tally->chains.items;
	total = 0;
	vec_for_each(candidate, &division->candidates)
		total += chains[*candidate].weight;
	vec_for_each(candidate, &division->candidates)
		share_add(&division->chain_shares[tables->chain_of_tally[*candidate]],
			  placement->events, chains[*candidate].weight, total);
	division->chained[spot] += division->candidates.count ? placement->events : 0;
}

static void divide_placements(struct division *division)
{
	const struct event_tables *tables = division->tables;
	const struct placement *placements = tables->tally->placements.items;
	size_t count = tables->tally->placements.count;
	AUTO_FREE uint64_t *spots = xreallocarray(NULL, count, sizeof *spots);
	for (size_t i = 0; i < count; i++)
		spots[i] = tables->spot_of_probe[placements[i].probe];
	AUTO_FREE uint32_t *order = order_by_keys(spots, count, NULL, NULL);
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(&placements[order[MIN(i + PREFETCH_AHEAD, count - 1)]]);
		divide_placement(division, &placements[order[i]]);
	}
}

void hits_divide(struct event_tables *tables)
{
	struct event_profile *profile = tables->profile;
	CLEANUP(arena_free) struct arena arena = {0};
	struct division division = {
		.tables = tables,
		.reach = find_reach(tables, &arena),
		.chain_shares = ARENA_NEW(&arena, struct event_share, profile->chain_count),
		.range_shares = ARENA_NEW(&arena, struct event_share, profile->range_count),
		.chained = ARENA_NEW(&arena, uint64_t, profile->spot_count),
	};
	index_occurrences(&division, &arena);
	divide_placements(&division);
	vec_free(&division.ranges);
	vec_free(&division.candidates);

	for (size_t i = 0; i < profile->chain_count; i++)
		tables->chains[i].events = share_value(&division.chain_shares[i]);
	for (size_t i = 0; i < profile->range_count; i++)
		tables->ranges[i].events = share_value(&division.range_shares[i]);
	for (size_t i = 0; i < profile->spot_count; i++) {
		uint64_t unchained = tables->spots[i].events - division.chained[i];
		tables->spots[i].unchained = (float)unchained;
		profile->unchained += (double)unchained;
	}
}
