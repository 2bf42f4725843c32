/* The rows of a comparison of chains or blocks that a diff shows, in JSON and in CSV. */
#pragma once

#include "query/diff/layout.h"
#include "query/print/objects.h"

typedef VEC(const struct comparison_row *) row_vec;

/* Appends the rows that the layout's `baseline_only` lets through, in the comparison's order. */
void diff_gather_rows(const struct comparison *comparison, const struct diff_layout *layout,
		      row_vec *rows);

/* Cuts `rows` to the layout's `top`, and returns how many went. */
size_t diff_cut_rows(row_vec *rows, const struct diff_layout *layout);

/* Whether any run but the first has the row. */
bool diff_row_in_later_run(const struct comparison *comparison, const struct comparison_row *row);

/* A later run's verdict, or NULL if neither it nor the first has the row. */
const struct verdict *diff_row_verdict(const struct comparison_row *row, size_t run);

/* The later run that differs most from the first: significant before not, then by growth. */
size_t diff_telling_run(const struct comparison *comparison, const struct comparison_row *row);

/* Marks the edited lines of one run. The first run's are those edited in any later one. */
struct edit_marks diff_marks(const struct comparison *comparison, size_t run);

/* The members "event" and "tags". */
void diff_runs_json(struct document *doc, const struct view *const *views, size_t count);

/* Writes members of its own into the object of a row. */
struct row_extension {
	void (*write)(struct document *doc, const struct comparison_row *row, const void *context);
	const void *context;
};

/* The whole JSON of a diff. `extension` may be NULL. */
void diff_print_json(const struct comparison *comparison, const row_vec *rows,
		     const struct row_extension *extension, struct output *out);

/* CSV's columns: the status and the verdicts, then `titles`, as in "id,hits", for each run. */
void diff_add_csv_row_columns(struct table *table, const struct comparison *comparison,
			      const char *titles);
/* The cells of a row that come before those of its runs. */
void diff_add_csv_row_start(struct table *table, const struct comparison *comparison,
			    const struct comparison_row *row);
