/* The recorded branch histories of a run, merged under its hot source lines. */
#pragma once

#include "query/view/block_facts.h"
#include "query/view/hot_rows.h"

/*
 * A hot line, or a taken branch that came just before its parent. Branches of one kind between the
 * same two lines are one node.
 */
struct branch_node {
	struct site from, to; /* in a root, both are the line */
	struct branch_facts facts;
	uint64_t samples, events;
	double hits;
	double pruned; /* the hits that no child accounts for: not kept, or the stack ended */
	struct branch_node *child, *sibling; /* by falling hits */
};

struct branch_forest {
	const struct branch_node *const *roots; /* by falling hits */
	size_t count, selected;			/* as in struct hot_rows */
};

struct branch_forest branch_forest_of(struct arena *arena, const struct view *view,
				      const struct selection *selection);

struct branch_statistic {
	const char *name; /* as in annotations; "COND" is both directions */
	uint64_t count;
	double percent; /* of all taken branches */
};

/* The kinds of taken branch that the run has, in the order of perf's "Branch Statistics". */
const struct branch_statistic *branch_statistics(struct arena *arena, const struct view *view,
						 size_t *count);
