/* Address ranges that may overlap, and a search among them. */
#pragma once

#include "base/vec.h"

struct span {
	uint64_t start, end; /* `end` is not part of it */
	uint64_t reach;	     /* the highest `end` up to here; spans_sort() sets it */
	uint32_t index;	     /* of whatever the span belongs to */
};

typedef VEC(struct span) span_vec;

/* Call it before searching. It orders by start, then by index. */
void spans_sort(span_vec *spans);

/* Of the spans that hold `address`, the first of those that start last; or NULL. */
const struct span *spans_find(const span_vec *spans, uint64_t address);

/* The span after `span` that starts where it does and holds `address` too; or NULL. */
const struct span *spans_find_next(const span_vec *spans, const struct span *span,
				   uint64_t address);

/* The lowest start above `address`, or UINT64_MAX. */
uint64_t spans_next_start(const span_vec *spans, uint64_t address);
