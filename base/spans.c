/* Binary search by start, then a walk back for as long as an earlier span can still reach. */
#include "base/spans.h"

#include <assert.h>

static int compare_spans(const void *left_item, const void *right_item)
{
	const struct span *left = left_item, *right = right_item;
	if (left->start != right->start)
		return COMPARE(left->start, right->start);
	return left->index != right->index ? COMPARE(left->index, right->index)
					   : COMPARE(left->end, right->end);
}

void spans_sort(span_vec *spans)
{
	vec_sort(spans, compare_spans);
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
