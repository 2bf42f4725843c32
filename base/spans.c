/* Binary search by start, then a walk back for as long as an earlier span can still reach. */
#include "base/spans.h"

#include <assert.h>

#include "base/sort.h"

static int compare_rest(uint32_t left_index, uint32_t right_index, const void *context)
{
	const struct span *spans = context, *left = &spans[left_index],
			  *right = &spans[right_index];
	return left->index != right->index ? COMPARE(left->index, right->index)
					   : COMPARE(left->end, right->end);
}

void spans_sort(span_vec *spans)
{
	AUTO_FREE uint64_t *starts = xreallocarray(NULL, spans->count, sizeof *starts);
	for (size_t i = 0; i < spans->count; i++)
		starts[i] = spans->items[i].start;
	AUTO_FREE uint32_t *order = order_by_keys(starts, spans->count, compare_rest, spans->items);
	permute(spans->items, spans->count, sizeof *spans->items, order);
	uint64_t reach = 0;
	vec_for_each(span, spans) {
		reach = MAX(reach, span->end);
		span->reach = reach;
	}
}

static size_t first_after(const span_vec *spans, uint64_t address)
{
	/* Before spans_sort(), `reach` is 0. */
	assert(!spans->count ||
	       spans->items[spans->count - 1].reach >= spans->items[spans->count - 1].end);
	uint64_t after = address + 1;
	return after ? lower_bound(spans->items, spans->count, sizeof *spans->items, &after,
				   compare_u64)
		     : spans->count;
}

const struct span *spans_find(const span_vec *spans, uint64_t address)
{
	const struct span *found = NULL;
	for (size_t at = first_after(spans, address); at--;) {
		const struct span *span = &spans->items[at];
		if (span->reach <= address || (found && span->start != found->start))
			break;
		if (span->end > address)
			found = span;
	}
	return found;
}

const struct span *spans_find_next(const span_vec *spans, const struct span *span, uint64_t address)
{
	for (const struct span *next = span + 1;
	     next < spans->items + spans->count && next->start == span->start; next++)
		if (next->end > address)
			return next;
	return NULL;
}

uint64_t spans_next_start(const span_vec *spans, uint64_t address)
{
	size_t at = first_after(spans, address);
	return at < spans->count ? spans->items[at].start : UINT64_MAX;
}
