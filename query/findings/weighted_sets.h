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
void weighted_sets_free(struct weighted_sets *sets);
