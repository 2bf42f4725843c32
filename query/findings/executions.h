/* Tells whether a line's cost changed because it runs more often, or because it runs slower. */
#pragma once

#include "base/multimap.h"
#include "query/findings/own_tree.h"

/* Counts the executions of the lines of each compiled function once, when one is asked for. */
struct executions {
	const struct own_tree *tree;
	struct multimap hosts[SIDE_COUNT]; /* by source function: a node in each compiled one */
	VEC(struct execution_count) counts;
	struct map of_line; /* indices in `counts`, by side, compiled function and line */
};

/* It borrows the tree. */
void executions_init(const struct own_tree *tree, struct executions *ret);
void executions_free(struct executions *executions);

/*
 * The line cost `before`, and now costs `after`. It gives `otherwise`, which is VERDICT_HOTTER or
 * VERDICT_COLDER, where the recordings have no cycles to count executions by.
 */
enum verdict_kind line_verdict(struct executions *executions, struct source_position line,
			       double before, double after, enum verdict_kind otherwise);
