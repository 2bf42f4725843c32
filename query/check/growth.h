/* Tells growth from cost that only moved, between functions or between the paths through them. */
#pragma once

#include "query/check/check.h"
#include "query/compare/row_sides.h"

/* The judged rows of two runs. `chains.pairs` is NULL without branch stacks. */
struct ledger {
	const struct view *views[SIDE_COUNT];
	struct row_sides functions, chains;
	double weights[SIDE_COUNT]; /* turn a run's events into percent of the old total, scaled */
	double *moved_in;	    /* for each function row, the growth that inlining brought */
};

/* Sets `weights` and `moved_in`. */
void ledger_balance(struct ledger *ledger, struct arena *arena);

/* The row of the function that a chain's block starts in, or NO_INDEX if that has no samples. */
uint32_t ledger_row_of_block(const struct ledger *ledger, enum side side, uint32_t block);

/* For rows that have grown significantly by `threshold` or more. */
enum excuse excuse_function(const struct ledger *ledger, size_t row, double threshold);
enum excuse excuse_chain(const struct ledger *ledger, size_t row, double threshold);

/* The index of the first spot at or after `at`; the count if there is none. */
size_t spots_from(const struct view *view, struct location at);
