/* The rows of a comparison of blocks, with the figures and the functions that its views need. */
#pragma once

#include "query/diff/paired_rows.h"

/* One run's part in a row, over all its members. */
struct block_side {
	const struct view_block *block; /* the hottest, or NULL if the run has none */
	const struct amount *amount;
	double sampled_cycles; /* NAN if absent */
	uint64_t histogram[CYCLE_BUCKETS];
};

/* The function that a row stands under: its block's, in the first run that has it. */
struct block_owner {
	const char *dso, *symbol, *display; /* as in struct view_function */
	double hits;			    /* in the first run that has any */
};

struct block_side block_side_of(const struct comparison *comparison,
				const struct comparison_row *row, size_t run);
struct block_owner block_owner_of(const struct comparison *comparison,
				  const struct comparison_row *row);

/* The hits of the function that holds a block: 0 if no sample fell in it. */
double block_function_hits(const struct view *view, const struct view_block *block);

/* Groups rows by function, hottest first, and orders each group by its changes in cycles. */
void block_rows_group(const struct comparison *comparison, row_vec *rows);

bool block_owners_equal(const struct block_owner *left, const struct block_owner *right);
