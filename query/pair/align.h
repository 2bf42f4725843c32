/* Two ways to match the items of two lists: by equal keys, and by an alignment that keeps order. */
#pragma once

#include "query/pair/pairing.h"

static inline enum side other_side(enum side side)
{
	return side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
}

struct key_lists {
	const uint64_t *keys[SIDE_COUNT]; /* an item whose key is 0 takes no part */
	uint32_t counts[SIDE_COUNT];
};

enum repeated_keys {
	REPEATS_SKIPPED, /* a key must occur once in each list */
	REPEATS_IN_ORDER /* it must occur equally often, and the nth goes with the nth */
};

/* The new item for each old one, or NO_INDEX. The caller frees the array. */
uint32_t *match_keys(const struct key_lists *lists, enum repeated_keys repeats);

/* A copy of `values` with NO_INDEX for the fewest that leave the rest rising. The caller frees it.
 */
uint32_t *longest_rising(const uint32_t *values, uint32_t count);

/* The share of two texts that is in the start or the end that they have in common. */
double text_similarity(const char *a, const char *b);

struct alignment {
	struct key_lists lists; /* keys that occur once in each list narrow the search */
	const uint32_t *positions[SIDE_COUNT]; /* rising; NULL for the indices themselves */
	int64_t first_shift;		       /* the new position less the old, before any edit */
	int shift_cost;			       /* of each change in that difference */
	int margin; /* how far a shift may stray from those of the unique keys and the ends */
	int (*score)(const void *context, uint32_t before, uint32_t after); /* 0 or less forbids */
	const void *context;
};

/*
 * Finds the order-keeping match with the best sum of scores, less the costs of its shifts, and
 * returns that sum. `partners` gets the new item for each old one, or NO_INDEX.
 */
int64_t align(const struct alignment *alignment, uint32_t *partners);
