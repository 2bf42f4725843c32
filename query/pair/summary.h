/* What little the exact steps need to know of each range, in the position map's numbering. */
#pragma once

#include "query/pair/position_map.h"

struct range_summary {
	uint64_t sites;	  /* equal for ranges with the same places at their ends */
	uint64_t offsets; /* equal for the same bytes of identical functions; 0 outside them */
	struct token_set lines; /* the innermost ones that it passes; in an identical function, its
				   offsets */
	uint32_t compiled;	/* its token */
	uint32_t start_token, end_token;
	bool unpairable; /* nothing in the other run can stand for it */
	bool by_shape;	 /* it has no lines, and its code may have changed */
};

/* One for each of a view's blocks. They live as long as the position map. */
const struct range_summary *range_summaries(struct position_map *positions, enum side side);

/* A hash of what a chain's id takes from a range. */
uint64_t range_identity(const struct view_block *block);
