/* What all views of a diff share in text and CSV: their opening lines, titles and words. */
#pragma once

#include "query/compare/comparison.h"
#include "query/print/table.h"

/* How a view is printed. Starts zeroed. */
struct diff_layout {
	size_t top;	    /* rows, in each section of a text; 0 for all */
	bool baseline_only; /* only rows that the first run shares with another */
	bool significant_only;
	bool quiet;	       /* no opening lines and no titles */
	bool verbose;	       /* chains: annotate each branch */
	bool histograms;       /* cycles by function: add their spread */
	bool periods;	       /* functions: add the events of each run */
	bool formulas;	       /* functions: add how each figure was computed */
	const char *separator; /* between the unpadded cells of a table; or NULL */
};

/* The event's name, then the runs; three or more get a legend with their indices. */
void diff_print_runs(const struct view *const *views, size_t count, struct output *out);

/* How each later run was scaled to the first, and what verdicts cover. One scaling per run. */
void diff_print_scalings(const struct scaling *scalings, size_t count, struct output *out);

/* The runs, the share of each that was paired, and the scaling. */
void diff_print_opening(const struct comparison *comparison, struct output *out);

/* Names the runs whose branch stacks have no cycles, if any, and says why. */
void diff_print_missing_cycles(const struct comparison *comparison, struct output *out);

/* Prints a table as text, with perf's "# " before its titles. For `headings` see struct table. */
void diff_print_table(struct table *table, const char *const *headings,
		      const struct diff_layout *layout, struct output *out);

/* Adds a text column of one run, which with three or more runs is called "TITLE/INDEX". */
void diff_add_run_column(struct table *table, struct column column, size_t run, size_t run_count);

/* Where a row has the fields of one run, or those of a step: a later run against the first. */
enum diff_csv_source {
	CSV_RUN_OBJECT,	 /* "old", "new", or with more runs an item of "runs" */
	CSV_STEP_OBJECT, /* the row itself, or with more runs an item of "steps" */
	CSV_RUN_LISTS,	 /* each field is a list, with an item for each run */
	CSV_STEP_LISTS,
};

/*
 * Appends `columns`, which are as for field_rows(), for one run. "id" is then titled "old_id" or
 * "new_id", for a step just "id", and with more runs "id_2".
 */
void diff_add_csv_columns(struct buffer *csv, const char *columns, enum diff_csv_source source,
			  size_t run, size_t run_count);

/* Adds a verdict as a word or two; "-" for NULL. */
void diff_add_verdict(struct table *table, const struct verdict *verdict);
enum style diff_verdict_style(const struct verdict *verdict);

/* The change in mean cycles, each rounded as it is printed; NAN if either side has none. */
double diff_cycles_change(const struct amount *before, const struct amount *after);

/* `change`, or 0 if it would be printed as "-0.00". */
double diff_plain_zero(double change);
