/* Growable arrays, and sorting and searching of any array. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"

/*
 * An array of `type` that starts zeroed. Growth moves the items. The macros evaluate `vec` more
 * than once. `AUTO_FREE VEC(int) numbers = {0}` frees the items at the end of the scope.
 */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

typedef VEC(const char *) text_vec;

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                                    \
	((vec)->items && (vec)->capacity - (vec)->count >= (extra)                                 \
		 ? (void)0                                                                         \
		 : (void)((vec)->items = vec_grow((vec)->items, (vec)->count + (extra),            \
						  sizeof *(vec)->items, &(vec)->capacity)))

/* The value is computed first, so it may refer to the vector's own items and count. */
#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                 \
		vec_reserve(vec, 1);                                                               \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

/* Adds zeroed items until there are at least `wanted`. */
#define vec_extend_to(vec, wanted)                                                                 \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		if (wanted_ > (vec)->count) {                                                      \
			vec_reserve(vec, wanted_ - (vec)->count);                                  \
			__builtin_memset((vec)->items + (vec)->count, 0,                           \
					 (wanted_ - (vec)->count) * sizeof *(vec)->items);         \
			(vec)->count = wanted_;                                                    \
		}                                                                                  \
	} while (0)

/* Declares `item` as a pointer to each item in turn. The loop must not grow the vector. */
#define vec_for_each(item, vec)                                                                    \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare) sort_array((vec)->items, (vec)->count, sizeof *(vec)->items, compare)
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* For the macros above. */
__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t wanted, size_t size,
						size_t *capacity);

/* qsort and qsort_r that accept an empty array at NULL. */
void sort_array(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void sort_array_with(void *items, size_t count, size_t size,
		     int (*compare)(const void *, const void *, void *), void *context);

/*
 * In a sorted array, the index of the first item for which `compare(item, key) >= 0`. Inline, so
 * that the comparison is too.
 */
static inline size_t lower_bound(const void *items, size_t count, size_t size, const void *key,
				 int (*compare)(const void *, const void *))
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (compare((const char *)items + middle * size, key) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static inline int compare_u32(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static inline int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline int compare_double(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}
