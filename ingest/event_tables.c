/* Turns one event's tally into the sorted tables of its profile. */
#include "ingest/event_tables.h"

#include <string.h>

struct sort_key {
	struct location at;
	uint64_t end;
	uint32_t index;
};

typedef VEC(struct sort_key) key_vec;

static int compare_keys(const void *a, const void *b)
{
	const struct sort_key *left = a, *right = b;
	if (left->at.module != right->at.module)
		return COMPARE(left->at.module, right->at.module);
	if (left->at.address != right->at.address)
		return COMPARE(left->at.address, right->at.address);
	return COMPARE(left->end, right->end);
}

static uint32_t *new_index(struct event_tables *tables, size_t count)
{
	return memset(ARENA_NEW(&tables->scratch, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

struct location event_tables_locate(const struct event_tables *tables, struct location seen)
{
	if (tables->numbering->discredited[seen.module])
		seen.address -= tables->classifier->modules.list.items[seen.module].bias;
	return (struct location){tables->numbering->index[seen.module], seen.address};
}

static void build_spots(struct event_tables *tables, struct arena *arena)
{
	const struct tally *tally = tables->tally;
	AUTO_FREE key_vec keys = {0};
	for (uint32_t i = 0; i < tally->probes.count; i++) {
		struct location at =
			event_tables_locate(tables, tables->classifier->probes.items[i].ip);
		if (tally->probes.items[i].samples)
			vec_push(&keys, (struct sort_key){at, 0, i});
	}
	vec_sort(&keys, compare_keys);
	struct event_profile *profile = tables->profile;
	profile->spots = tables->spots = ARENA_NEW(arena, struct spot, keys.count);
	tables->spot_of_probe = new_index(tables, tally->probes.count);
	vec_for_each(key, &keys) {
		const struct probe_tally *probe = &tally->probes.items[key->index];
		profile->spot_count += key == keys.items || compare_keys(key - 1, key) != 0;
		struct spot *spot = &tables->spots[profile->spot_count - 1];
		spot->at = key->at;
		spot->samples += probe->samples;
		spot->events += probe->events;
		profile->samples += probe->samples;
		profile->events += probe->events;
		tables->spot_of_probe[key->index] = (uint32_t)profile->spot_count - 1;
	}
}

static void number_ranges(struct event_tables *tables, struct arena *arena)
{
	const struct classifier *classifier = tables->classifier;
	tables->range_of_stretch = new_index(tables, classifier->stretches.count);
	AUTO_FREE key_vec keys = {0};
	for (size_t i = 0; i < tables->tally->steps.count; i++) {
		uint32_t index = classifier->steps.items[i].stretch;
		if (!tables->tally->steps.items[i].count || index == NO_INDEX ||
		    tables->range_of_stretch[index] != NO_INDEX)
			continue;
		const struct stretch *stretch = &classifier->stretches.items[index];
		if (tables->numbering->discredited[stretch->start.module])
			continue;
		tables->range_of_stretch[index] = 0;
		vec_push(&keys, (struct sort_key){event_tables_locate(tables, stretch->start),
						  stretch->end, index});
	}
	vec_sort(&keys, compare_keys);
	tables->profile->ranges = tables->ranges = ARENA_NEW(arena, struct range, keys.count);
	tables->profile->range_count = keys.count;
	tables->range_offsets = ARENA_NEW(&tables->scratch, uint64_t, keys.count);
	for (uint32_t i = 0; i < keys.count; i++) {
		const struct stretch *stretch = &classifier->stretches.items[keys.items[i].index];
		tables->ranges[i] = (struct range){.start = keys.items[i].at,
						   .end = stretch->end,
						   .instructions = stretch->instructions};
		tables->range_offsets[i] = stretch->start_offset;
		tables->range_of_stretch[keys.items[i].index] = i;
	}
}

static struct outcomes outcomes_of(const struct step_tally *counted, const struct edge *edge)
{
	return (struct outcomes){.predicted = counted->predicted,
				 .mispredicted = counted->mispredicted,
				 .aborted = counted->aborted,
				 .cross_2m = edge->cross_2m ? counted->count : 0,
				 .cross_4k = edge->cross_4k ? counted->count : 0};
}

static void add_steps(struct event_tables *tables)
{
	struct event_profile *profile = tables->profile;
	uint64_t *backward = ARENA_NEW(&tables->scratch, uint64_t, profile->range_count);
	for (size_t i = 0; i < tables->tally->steps.count; i++) {
		const struct step_tally *counted = &tables->tally->steps.items[i];
		const struct step *step = &tables->classifier->steps.items[i];
		const struct edge *edge = &tables->classifier->edges.items[step->edge];
		if (!counted->count)
			continue;
		enum branch_kind kind = tables->numbering->discredited[edge->from.module]
						? BRANCH_UNKNOWN
						: edge->kind;
		struct outcomes outcomes = outcomes_of(counted, edge);
		profile->taken.by_kind[kind] += counted->count;
		profile->taken.cond_backward +=
			kind == BRANCH_COND && edge->backward ? counted->count : 0;
		profile->taken.cycles += counted->cycles.sum;
		outcomes_add(&profile->taken.outcomes, &outcomes);
		if (step->dropped != NOT_DROPPED)
			profile->dropped[step->dropped] += counted->count;
		if (step->stretch == NO_INDEX)
			continue;
		uint32_t index = tables->range_of_stretch[step->stretch];
		if (index == NO_INDEX) {
			profile->dropped[DROP_UNDECODABLE] += counted->count;
			continue;
		}
		struct range *range = &tables->ranges[index];
		range->kind = MAX(range->kind, kind);
		range->count += counted->count;
		backward[index] += edge->backward ? counted->count : 0;
		range->backward = 2 * backward[index] > range->count;
		timing_add(&range->cycles, &counted->cycles);
		histogram_add(range->histogram, counted->histogram);
		outcomes_add(&range->outcomes, &outcomes);
	}
}

int compare_chain_ranges(const struct chain *left, const struct chain *right)
{
	for (size_t i = 0; i < left->range_count && i < right->range_count; i++)
		if (left->ranges[i] != right->ranges[i])
			return COMPARE(left->ranges[i], right->ranges[i]);
	return COMPARE(left->range_count, right->range_count);
}

static int compare_paths(const void *left, const void *right)
{
	return compare_chain_ranges(left, right);
}

/* False for a chain through a discredited binary. Its `id` is its index in the tally for now. */
static bool chain_from_tally(const struct event_tables *tables, uint32_t index, struct arena *arena,
			     struct chain *ret)
{
	const struct chain_tally *counted = &tables->tally->chains.items[index];
	uint32_t *ranges = ARENA_NEW(arena, uint32_t, counted->length);
	for (size_t i = 0; i < counted->length; i++) {
		ranges[i] = tables->range_of_stretch[tables->tally->pool.items[counted->first + i]];
		if (ranges[i] == NO_INDEX)
			return false;
	}
	*ret = (struct chain){.id = index,
			      .ranges = ranges,
			      .range_count = counted->length,
			      .count = counted->count,
			      .cycles = counted->cycles};
	return true;
}

/* Tallies that differ only in their exits are one chain. */
static void build_chains(struct event_tables *tables, struct arena *arena)
{
	size_t tallied = tables->tally->chains.count, count = 0, distinct = 0;
	struct chain *chains = ARENA_NEW(arena, struct chain, tallied);
	for (uint32_t i = 0; i < tallied; i++)
		count += chain_from_tally(tables, i, arena, &chains[count]);
	sort_array(chains, count, sizeof *chains, compare_paths);
	tables->chain_of_tally = new_index(tables, tallied);
	for (size_t i = 0; i < count; i++) {
		if (distinct && compare_chain_ranges(&chains[distinct - 1], &chains[i]) == 0) {
			chains[distinct - 1].count += chains[i].count;
			timing_add(&chains[distinct - 1].cycles, &chains[i].cycles);
		} else {
			chains[distinct++] = chains[i];
		}
		tables->chain_of_tally[chains[i].id] = (uint32_t)distinct - 1;
	}
	tables->profile->chains = tables->chains = chains;
	tables->profile->chain_count = distinct;
}

void event_tables_build(struct event_tables *tables, struct arena *arena)
{
	struct event_profile *profile = tables->profile;
	profile->branches = tables->tally->branches;
	profile->stack_depth = tables->tally->stack_depth;
	memcpy(profile->dropped, tables->tally->skipped, sizeof profile->dropped);
	build_spots(tables, arena);
	number_ranges(tables, arena);
	add_steps(tables);
	build_chains(tables, arena);
}
