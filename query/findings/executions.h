/* Tells whether a line's cost changed because it runs more often, or because it runs slower. */
#pragma once

#include "query/findings/own_tree.h"

/*
 * The line cost `before`, and now costs `after`. It gives `otherwise`, which is VERDICT_HOTTER or
 * VERDICT_COLDER, where the recordings have no cycles to count executions by.
 */
enum verdict_kind line_verdict(const struct own_tree *tree, struct source_position line,
			       double before, double after, enum verdict_kind otherwise);
