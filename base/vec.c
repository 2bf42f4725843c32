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
