/* Any number of runs against the first: paired rows with their verdicts. */
#pragma once

#include "query/compare/row_sides.h"
#include "query/view/selection.h"

/* One run's part in a row. In the first run's cell only `members` means anything. */
struct comparison_cell {
	struct members members;
	enum pair_status status; /* against the first run; PAIR_SAME if neither has members */
	struct verdict verdict;
	const struct edited_line *edits; /* as in struct pair_row */
	size_t edit_count;
};

struct comparison_row {
	const struct comparison_cell *cells; /* one per run */
	enum pair_status status;	     /* the furthest from "same" of its cells' */
	bool significant;		     /* any run differs from the first */
	double change; /* the largest change in hits from the first run, with its sign */
};

/* A later run against the first. */
struct comparison_step {
	struct scaling scaling;
	double paired[SIDE_COUNT]; /* percent of the hits in each side's items; NAN with none */
	double overlap;		   /* the sum over rows of the smaller side's hits */
};

struct comparison {
	enum subject subject;
	const struct view *const *views;
	size_t run_count;
	const struct comparison_step *steps; /* one per run; the first is unused */
	struct edit_marks *marks; /* one per run; the first's lines are edited in any later one */
	/* All that the selection's names and limit let through, by the size of their change. */
	const struct comparison_row *rows;
	size_t row_count;
	struct arena arena;
};

struct comparison_options {
	enum subject subject;
	enum scale_mode scale;
	struct pairing_options pairing; /* the new source tree is the last run's */
	struct selection selection;	/* applied after pairing and verdicts; `top` is not */
};

/*
 * Borrows two or more views. `row_of` numbers each view's items by their rows, without gaps; for
 * two views it may be NULL, and their pairing tells. The caller owns `*ret`.
 */
[[nodiscard]] struct error *comparison_create(const struct view *const *views, size_t count,
					      const uint32_t *const *row_of,
					      const struct comparison_options *options,
					      struct warnings *warnings, struct comparison **ret);
void comparison_destroy(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_destroy)
