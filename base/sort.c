/* A radix sort from the lowest digit up, which steps over the bits that all keys share. */
#include "base/sort.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "base/vec.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, FEW = 24, PREFETCH_AHEAD = 8 };

struct ordering {
	const uint64_t *keys;
	tie_breaker *break_tie;
	const void *context;
};

static int compare_indices(const void *a, const void *b, void *context)
{
	const struct ordering *ordering = context;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	if (ordering->keys[left] != ordering->keys[right])
		return COMPARE(ordering->keys[left], ordering->keys[right]);
	int order = ordering->break_tie ? ordering->break_tie(left, right, ordering->context) : 0;
	return order ? order : COMPARE(left, right);
}

static void sort_by_comparing(uint32_t *order, size_t count, struct ordering *ordering)
{
	if (count > FEW) {
		sort_array_with(order, count, sizeof *order, compare_indices, ordering);
		return;
	}
	for (size_t i = 1; i < count; i++) {
		uint32_t index = order[i];
		size_t at = i;
		for (; at && compare_indices(&order[at - 1], &index, ordering) > 0; at--)
			order[at] = order[at - 1];
		order[at] = index;
	}
}

static void sort_by_digit(const uint64_t *keys, size_t count, unsigned shift, const uint32_t *from,
			  uint32_t *to)
{
	uint32_t places[DIGITS] = {0};
	for (size_t i = 0; i < count; i++)
		places[keys[i] >> shift & (DIGITS - 1)]++;
	for (uint32_t digit = 0, before = 0; digit < DIGITS; digit++) {
		before += places[digit];
		places[digit] = before - places[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[places[keys[from[i]] >> shift & (DIGITS - 1)]++] = from[i];
}

uint32_t *order_by_keys(const uint64_t *keys, size_t count, tie_breaker *break_tie,
			const void *context)
{
	assert(count <= UINT32_MAX);
	struct ordering ordering = {keys, break_tie, context};
	uint32_t *order = xreallocarray(NULL, count, sizeof *order);
	uint64_t varying = 0;
	for (uint32_t i = 0; i < count; i++) {
		order[i] = i;
		varying |= keys[i] ^ keys[0];
	}
	if (count <= FEW) {
		sort_by_comparing(order, count, &ordering);
		return order;
	}
	AUTO_FREE uint32_t *spare = xcalloc(count, sizeof *spare);
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		sort_by_digit(keys, count, shift, order, spare);
		uint32_t *sorted = spare;
		spare = order;
		order = sorted;
	}
	for (size_t start = 0, end = 1; break_tie && start < count; start = end++) {
		while (end < count && keys[order[end]] == keys[order[start]])
			end++;
		sort_by_comparing(order + start, end - start, &ordering);
	}
	return order;
}

/* In place, a cycle at a time, since new memory costs more than the jumping about. */
void permute(void *items, size_t count, size_t size, const uint32_t *order)
{
	char *bytes = items;
	AUTO_FREE bool *placed = xcalloc(count, sizeof *placed);
	AUTO_FREE char *first = xmalloc(size);
	for (size_t start = 0; start < count; start++) {
		if (placed[start] || order[start] == start)
			continue;
		memcpy(first, bytes + start * size, size);
		size_t at = start, ahead = start;
		for (size_t i = 0; i < PREFETCH_AHEAD; i++)
			ahead = order[ahead];
		for (; order[at] != start; at = order[at], ahead = order[ahead]) {
			assert(!placed[at]); /* or `order` names an item twice */
			prefetch_bytes(bytes + ahead * size, size);
			memcpy(bytes + at * size, bytes + order[at] * size, size);
			placed[at] = true;
		}
		memcpy(bytes + at * size, first, size);
		placed[at] = true;
	}
}

void sort_by_leading_key(void *items, size_t count, size_t size)
{
	assert(size >= sizeof(uint64_t));
	AUTO_FREE uint64_t *keys = xreallocarray(NULL, count, sizeof *keys);
	for (size_t i = 0; i < count; i++)
		memcpy(&keys[i], (const char *)items + i * size, sizeof *keys);
	AUTO_FREE uint32_t *order = order_by_keys(keys, count, NULL, NULL);
	permute(items, count, size, order);
}
