/* Growable arrays, and sorting and searching of any array. */
#include "base/vec.h"

void *vec_grow(void *items, size_t wanted, size_t size, size_t *capacity)
{
	size_t grown = *capacity + *capacity / 2 + 8;
	*capacity = MAX(wanted, grown);
	return xreallocarray(items, *capacity, size);
}

void sort_array(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

void sort_array_with(void *items, size_t count, size_t size,
		     int (*compare)(const void *, const void *, void *), void *context)
{
	if (count > 1)
		qsort_r(items, count, size, compare, context);
}

size_t lower_bound(const void *items, size_t count, size_t size, const void *key,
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

int compare_u32(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

int compare_double(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}
