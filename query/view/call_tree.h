/* Who called the code that a view's samples fell in: a tree of calls, with the cost at each. */
#pragma once

#include "query/view/site.h"

/*
 * A sampled instruction, or a call that was under way. Its children are the instructions of the
 * function that it called. Siblings differ in address, or in the two flags.
 */
struct call_node {
	uint32_t parent; /* an earlier node, or NO_INDEX in a root */
	/* For a caller, the call instruction, so that `frame` has the line of the call. */
	struct site site;
	/* No stack showed that the parent called it: it has a share, by the calls that were seen.
	 */
	bool estimated;
	/* Only its function is known: `site` is that function's first instruction. */
	bool line_unknown;
	const double *own; /* the events sampled right here, for each recording of the view */
};

/* The own events of all nodes add up to the view's, in each recording. */
struct call_tree {
	const struct view *view;
	/*
	 * Parents come before their children. A root is as far out as its stack is known, so one
	 * function may be in a root and also deep in the tree.
	 */
	const struct call_node *nodes;
	size_t node_count;
	enum caller_source source; /* the poorest among the recordings */
	struct arena arena;
};

/* Without any callers, the nodes are the view's spots. It borrows the view. The caller owns it. */
struct call_tree *call_tree_create(const struct view *view);
void call_tree_destroy(struct call_tree *tree);
DEFINE_CLEANUP(struct call_tree *, call_tree_destroy)
