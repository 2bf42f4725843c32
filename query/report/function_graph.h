/* The own and inclusive cost of one run's source functions, and of the calls between them. */
#pragma once

#include "query/compare/cost_tree.h"

/* Under recursion, a sample counts once for each function and each call on its stack. */
struct graph_function {
	double own, samples; /* events and samples in its own lines */
	double inclusive;    /* the events of the stacks that it is on */
};

struct graph_call {
	uint32_t caller, callee;
	double events;
	bool inlined;	/* everywhere */
	bool estimated; /* anywhere */
};

struct function_graph {
	struct cost_tree tree;
	struct graph_function *functions; /* one for each of the tree's */
	VEC(struct graph_call) calls;
};

/* `*ret` is zeroed. It borrows the view. */
void function_graph_of(const struct view *view, struct function_graph *ret);
void function_graph_free(struct function_graph *graph);
