/* The cost of each source function in two runs. */
#pragma once

#include <math.h>

#include "query/findings/edit_index.h"

/* An edit that may have caused a change. */
struct suspect {
	uint32_t edit; /* an index in the edit index */
	double score;  /* about 1 for the strongest evidence */
	enum side side;
	uint32_t line; /* of that side's span: the one that matters most */
	double growth; /* of the cost through that line */
};

/*
 * The samples charged to one source function. A function that only one run has counts with its
 * caller where that is known, so extracting or wrapping code moves no cost.
 */
struct function_cost {
	uint32_t function;
	bool is_runtime, edited;
	bool is_new_call;  /* it is only what one edit of the function calls that is new or gone */
	bool is_remainder; /* its new or deleted lines have an entry of their own */
	VEC(uint32_t) charges;
	double costs[SIDE_COUNT];
	struct verdict verdict;		/* of it alone */
	const struct suspect *suspects; /* the likeliest first */
	size_t suspect_count;

	uint32_t leader; /* its own index if it leads its group; else see group_of() */
	uint32_t next;	 /* the next member of its group; NO_INDEX at the end */
	/* In a leader, of the group. The error ignores what the members' noise has in common. */
	double growth, variance;
	uint32_t last;
	struct verdict group_verdict;
};

struct function_costs {
	struct own_tree *tree;
	VEC(struct function_cost) list;
	uint32_t *of_node;	/* the index in `list` for each node of the tree that has charges */
	struct map of_function; /* the same for source functions that have an entry */
};

/* Judges each function alone. It borrows the tree. */
void function_costs_init(struct own_tree *tree, struct edit_index *index,
			 struct function_costs *ret);
void function_costs_free(struct function_costs *costs);

/* From this score on, an edit is taken for the cause, so that its findings are one. */
#define CAUSE_SCORE 0.3

/* The index of the edit that is taken for the cause of a function's change, or NO_INDEX. */
static inline uint32_t function_cause(const struct function_cost *function)
{
	return function->suspect_count && function->suspects->score >= CAUSE_SCORE
		       ? function->suspects->edit
		       : NO_INDEX;
}

/* Whether a change is at least so many standard errors. One too small to test has none. */
static inline bool stands_out(double growth, double variance, double errors)
{
	return variance > 0 && fabs(growth) >= errors * sqrt(variance);
}
