/*
 * One path can be compiled more than once: inlined in one build and not in the other, in clones, in
 * a peeled loop. A copy that is left over joins the row of the others.
 */
#include "query/pair/matcher.h"

static const double COPY_SCORE = 0.9;

/* How many chains with the same ends are looked at, and how many of them compared. */
enum { COPIES_SEEN = 64, COPY_CANDIDATES = 8 };

/* Lists the chains that are a side of a group alone, by the tokens at their ends. */
struct copy_index {
	struct map first_with_ends;
	uint32_t *next_with_ends;
	uint32_t *sole_member; /* by group; NO_INDEX for several */
};

static uint64_t ends_key(struct matcher *matcher, enum side side, uint32_t index)
{
	const struct view_path *path = matcher->items[side][index].paths;
	const struct range_summary *summaries = matcher->summaries[side];
	return (uint64_t)summaries[path->blocks[0]].start_token << 32 |
	       summaries[path->blocks[path->block_count - 1]].end_token;
}

/* The ends of the chains that seek a group. */
static struct map sought_ends(struct matcher *matcher, enum side side)
{
	struct map keys = {0};
	vec_for_each(index, &matcher->left[side])
		if (!matcher->items[side][*index].rare)
			map_put(&keys, ends_key(matcher, side, *index), 0);
	return keys;
}

static void copy_index_init(struct matcher *matcher, enum side side, struct copy_index *index)
{
	const struct item *items = matcher->items[side];
	*index = (struct copy_index){
		.next_with_ends = ARENA_NEW(&matcher->arena, uint32_t, matcher->counts[side]),
		.sole_member = ARENA_NEW(&matcher->arena, uint32_t, matcher->group_count)};
	AUTO_FREE uint32_t *sizes = xcalloc(matcher->group_count, sizeof *sizes);
	for (uint32_t i = 0; i < matcher->counts[side]; i++)
		if (items[i].group != NO_INDEX)
			index->sole_member[items[i].group] = sizes[items[i].group]++ ? NO_INDEX : i;
	CLEANUP(map_free) struct map sought = sought_ends(matcher, other_side(side));
	for (uint32_t group = 0; group < matcher->group_count; group++) {
		uint32_t member = index->sole_member[group];
		if (member == NO_INDEX)
			continue;
		uint64_t key = ends_key(matcher, side, member);
		if (map_get(&sought, key) == NO_INDEX)
			continue;
		index->next_with_ends[member] = map_get(&index->first_with_ends, key);
		map_put(&index->first_with_ends, key, member);
	}
}

/* Two chains of one run that start together and are not one have parted at some branch. */
static bool start_together(const struct matcher *matcher, enum side side, uint32_t first,
			   uint32_t second)
{
	const struct view_block *blocks = matcher->positions->views[side]->blocks;
	const struct item *items = matcher->items[side];
	return !location_compare(&blocks[items[first].paths->blocks[0]].range.start,
				 &blocks[items[second].paths->blocks[0]].range.start);
}

static double score_against(struct matcher *matcher, const struct trace *trace, enum side side,
			    uint32_t index)
{
	return compare_traces(&matcher->comparer, trace, item_trace(matcher, side, index)).score;
}

static uint32_t find_group(struct matcher *matcher, const struct copy_index indices[SIDE_COUNT],
			   enum side side, uint32_t index)
{
	const enum side other = other_side(side);
	const struct item *item = &matcher->items[side][index];
	uint32_t best = NO_INDEX, seen = 0, tried = 0;
	double best_score = COPY_SCORE;
	for (uint32_t at = map_get(&indices[other].first_with_ends, ends_key(matcher, side, index));
	     at != NO_INDEX && seen++ < COPIES_SEEN && tried < COPY_CANDIDATES;
	     at = indices[other].next_with_ends[at]) {
		const struct item *counterpart = &matcher->items[other][at];
		uint32_t sibling = indices[side].sole_member[counterpart->group];
		if (sibling == NO_INDEX || (item->closed && counterpart->closed) ||
		    start_together(matcher, side, index, sibling))
			continue;
		tried++;
		const struct trace *trace = item_trace(matcher, side, index);
		double score = score_against(matcher, trace, other, at);
		if (score > best_score &&
		    !traces_part_at_branch(&matcher->comparer, trace,
					   item_trace(matcher, side, sibling))) {
			best = counterpart->group;
			best_score = score;
		}
	}
	return best;
}

void match_copies(struct matcher *matcher)
{
	struct copy_index indices[SIDE_COUNT];
	for (enum side side = 0; side < SIDE_COUNT; side++)
		copy_index_init(matcher, side, &indices[side]);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		vec_for_each(index, &matcher->left[side])
			if (!matcher->items[side][*index].rare)
				matcher->items[side][*index].group =
					find_group(matcher, indices, side, *index);
	map_free(&indices[SIDE_OLD].first_with_ends);
	map_free(&indices[SIDE_NEW].first_with_ends);
}
