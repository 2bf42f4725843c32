/* The state of pairing the chains, or the blocks, of two views; and its steps. */
#pragma once

#include "query/pair/likeness.h"

/* A chain, or a block as a path of one range. */
struct item {
	const struct view_path *paths; /* from the hottest whose modules all have counterparts */
	size_t path_count;
	double events;
	double frequency;	   /* its share of the sightings, a little more than 0 */
	uint32_t group;		   /* or NO_INDEX */
	bool closed;		   /* all of its code is the same in both runs */
	bool unpairable, by_shape; /* as for one of its ranges */
	bool rare; /* too little of the run to be worth a search; it can still be found by one */
	bool negligible;	   /* nor that */
	const struct trace *trace; /* of its first path; made on first use */
};

struct matcher {
	struct position_map *positions;
	struct trace_cache *traces;
	const struct range_summary *summaries[SIDE_COUNT]; /* unless both runs are of one build */
	struct comparer comparer;
	struct item *items[SIDE_COUNT];
	uint32_t counts[SIDE_COUNT];
	/* The items that were free when the step at hand began, in rising order. */
	VEC(uint32_t) left[SIDE_COUNT];
	uint32_t group_count; /* a group is a row with both sides */
	struct arena arena;
};

/* These fill in `*ret` with every item that has a counterpart in a group. */
void match_chains(struct position_map *positions, struct trace_cache *traces, struct matcher *ret);
void match_ranges(struct position_map *positions, struct trace_cache *traces, struct matcher *ret);
/* Its items have no paths, and a group may have one side only. */
void match_functions(struct position_map *positions, struct matcher *ret);
void matcher_free(struct matcher *matcher);

static inline bool item_is_free(const struct item *item)
{
	return item->group == NO_INDEX && !item->unpairable;
}

const struct trace *item_trace(struct matcher *matcher, enum side side, uint32_t index);

/* The lower frequency over the higher. */
double frequency_ratio(const struct item *a, const struct item *b);

/*
 * Pairs the items that are left, but for the negligible, whose traces are alike. With
 * `allow_pieces`, several in a row may be a side.
 */
void match_alike(struct matcher *matcher, bool allow_pieces);

/* Adds each chain that is left to any group that has the same path compiled in another place. */
void match_copies(struct matcher *matcher);
