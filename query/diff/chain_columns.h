/* Draws the chains of one row side by side, a column for each run. */
#pragma once

#include "query/compare/comparison.h"
#include "query/print/output.h"

/*
 * Prints each run's cycles, hits and sites, newest first, with `*` after an edited one. Of two
 * runs, one that lacks the row gets no column. Columns that do not fit go below the others.
 */
void chain_columns_print(const struct comparison *comparison, const struct comparison_row *row,
			 bool annotate, struct output *out);

/* The hottest chain of a cell that has members. */
const struct view_chain *cell_chain(const struct view *view, const struct comparison_cell *cell);
