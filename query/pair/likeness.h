/* How far two traces are one path through the source. */
#pragma once

#include "query/pair/trace.h"

struct likeness {
	/* They part ways: at a branch that both have, or each through code that the other lacks. */
	bool conflict;
	uint32_t shared[2],
		total[2]; /* the weight of each trace that the other has, and all of it */
	double score;	  /* from 0 to 1; 0 with a conflict */
	double layout;	  /* the share of the common forks that are compiled alike */
};

/* Memory for comparisons. Set `position map`, and zero the rest. */
struct comparer {
	struct position_map *positions;
	VEC(uint32_t) first_with_token; /* an index in `next_with_token`, plus 1 */
	VEC(uint32_t) next_with_token, best_before;
	VEC(struct common_move) common;
	VEC(uint32_t) gap_of_move[2]; /* see likeness.c */
	VEC(bool) visit_shared[2];    /* after a comparison without a conflict: for each visit */
	VEC(struct gap) gaps;
};

/* The traces may be of the same run or not. */
struct likeness compare_traces(struct comparer *comparer, const struct trace *first,
			       const struct trace *second);
/*
 * Whether the traces take different ways at a branch that both have: the surest kind of conflict.
 */
bool traces_part_at_branch(struct comparer *comparer, const struct trace *first,
			   const struct trace *second);
void comparer_free(struct comparer *comparer);
