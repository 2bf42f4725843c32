/* Sorts by 64-bit keys in linear time, for tables on which qsort is too slow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Compares the items with these indices, whose keys are equal. */
typedef int tie_breaker(uint32_t left, uint32_t right, const void *context);

/*
 * The indices of fewer than 2^32 `keys`, by rising key. Equal keys go by `break_tie`, which may be
 * NULL, and then by index. The caller frees the result.
 */
uint32_t *order_by_keys(const uint64_t *keys, size_t count, tie_breaker *break_tie,
			const void *context);

/* Moves item `order[i]` to place i, for each i. */
void permute(void *items, size_t count, size_t size, const uint32_t *order);

/* A stable sort of items that start with their key, a uint64_t. */
void sort_by_leading_key(void *items, size_t count, size_t size);
#define vec_sort_by_leading_key(vec)                                                               \
	sort_by_leading_key((vec)->items, (vec)->count, sizeof *(vec)->items)
