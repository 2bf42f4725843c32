/* The rows of a comparison of chains or blocks that a diff shows, in JSON and in CSV. */
#pragma once

#include "query/compare/cells.h"
#include "query/diff/layout.h"
#include "query/print/objects.h"

/* Appends the rows that the layout lets through, in the comparison's order. */
void diff_gather_rows(const struct comparison *comparison, const struct diff_layout *layout,
		      row_vec *rows);

/* Cuts `rows` to the layout's `top`, and returns how many went. */
size_t diff_cut_rows(row_vec *rows, const struct diff_layout *layout);

/* A later run's verdict, or NULL if neither it nor the first has the row. */
const struct verdict *diff_row_verdict(const struct comparison_row *row, size_t run);

/* The later run that differs most from the first: significant before not, then by growth. */
size_t diff_telling_run(const struct comparison *comparison, const struct comparison_row *row);

/* "event" and "tags" */
void diff_runs_fields(struct document *doc, const struct view *const *views, size_t count);

/*
 * Opens a diff's JSON or CSV, up to its first row. For each run, CSV has `columns` of its chain or
 * block, and then `listed_columns`, unless that is NULL, from lists that the caller adds to a row.
 */
struct document *diff_open_rows(const struct comparison *comparison, const char *columns,
				const char *listed_columns, struct output *out);
void diff_row_fields(struct document *doc, const struct comparison *comparison,
		     const struct comparison_row *row);
