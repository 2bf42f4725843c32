/* Sums by key, in the order in which the keys came. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct keyed_sum {
	uint64_t key;
	double value;
	uint32_t example; /* the one given with the key's first term */
};

/* Starts zeroed. */
struct sums {
	VEC(struct keyed_sum) list;
	struct map index;
};

struct keyed_sum *sums_at(struct sums *sums, uint64_t key, uint32_t example);

static inline void sums_add(struct sums *sums, uint64_t key, uint32_t example, double term)
{
	sums_at(sums, key, example)->value += term;
}

/* Keeps the larger of the key's value and this one. */
void sums_raise(struct sums *sums, uint64_t key, double value);

/* 0 for a key that has none. */
double sums_get(const struct sums *sums, uint64_t key);

/* The largest, of equal ones the first; NULL if there are none. */
const struct keyed_sum *sums_largest(const struct sums *sums);

/* Puts the list in falling order. */
void sums_sort(struct sums *sums);
void sums_free(struct sums *sums);

/* Sums for each of several keys. Starts zeroed. Each stays at its address. */
struct sums_table {
	VEC(struct sums *) list;
	struct map index;
};

/* The key's sums, which are empty if it is new. */
struct sums *sums_table_at(struct sums_table *table, uint64_t key);

/* NULL for a key that has none. */
const struct sums *sums_table_get(const struct sums_table *table, uint64_t key);
void sums_table_free(struct sums_table *table);
