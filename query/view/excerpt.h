/* A copy of a few chains or blocks of a view, which outlives the run. */
#pragma once

#include "base/intern.h"
#include "query/view/view.h"

struct excerpt_choice {
	uint32_t *indices; /* in the view's table; they are changed to those in the excerpt's */
	size_t count;
	bool of_chains; /* else they are blocks */
};

/*
 * A view with enough to print what was chosen: a chain's hottest path, the blocks with all that
 * overlap them, and the figures of every function. It has no spots, repeats, code or source. It
 * lives in `texts`, and borrows the rest from `bare`, the same run's view without tables.
 */
const struct view *view_excerpt(const struct view *view, const struct view *bare,
				struct excerpt_choice choice, struct intern *texts);
