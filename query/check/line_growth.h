/* How much each source line of the new run has grown, although its number may have changed. */
#pragma once

#include "query/check/growth.h"
#include "query/view/source_text.h"

/* A line that has code. */
struct code_line {
	const struct module *module;
	const struct frame *frame;
	uint64_t routine; /* its source function: equal on both sides, even if renamed */
	uint64_t key;	  /* equal in its counterpart, and in all edited lines of the routine */
	double cost;	  /* of its samples, scaled */
	double growth;	  /* in the new run */
	bool edited, settled;
};

/* Set the first two and zero the rest. */
struct line_table {
	const struct ledger *ledger;
	struct pairing *pairing;
	VEC(struct code_line) lines[SIDE_COUNT]; /* by routine, then number */
	struct map renames; /* old name's hash -> index in the new view's functions */
	struct map
		old_numbers; /* where paired chains show it: a new line's key -> its old number */
	struct source_text text;
	bool is_built;
};

/* The line of a frame of that run, or NULL if it has none. It lives as long as the table. */
const struct code_line *line_table_find(struct line_table *table, enum side side,
					const struct frame *frame);
void line_table_free(struct line_table *table);
