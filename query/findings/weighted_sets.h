/* The largest weight that each key has in any of several sets, each with a factor. */
#pragma once

#include "query/findings/sums.h"

struct weighted_set {
	const struct sums *set;
	double factor;
};

/* Starts zeroed. A large set is not copied, so adding one takes no longer than a small one. */
struct weighted_sets {
	VEC(struct weighted_set) all, large;
	struct sums of_small;
};

/* It borrows the set. */
void weighted_sets_add(struct weighted_sets *sets, const struct sums *set, double factor);

/* 0 for a key that no set has. */
double weighted_sets_get(const struct weighted_sets *sets, uint64_t key);

/*
 * The largest product of a key's weight and its value in `other`. Of two large sets, that is sought
 * once and kept in `known` by their addresses.
 */
double weighted_sets_match(const struct weighted_sets *sets, const struct sums *other,
			   struct sums *known);
void weighted_sets_free(struct weighted_sets *sets);
