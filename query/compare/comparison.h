/*
 * Any number of runs against the first: paired rows with their verdicts. Few runs are loaded at a
 * time. So the rows first have only what orders them, and get their cells when they are printed.
 */
#pragma once

#include "query/compare/step.h"
#include "query/view/run_set.h"

/* One run's part in a row. In the first run's cell only `members` means anything. */
struct comparison_cell {
	struct members members;	 /* without repeats */
	enum pair_status status; /* against the first run; PAIR_SAME if neither has members */
	struct verdict verdict;
	const struct edited_line *edits; /* as in struct pair_row */
	size_t edit_count;
};

struct comparison_row {
	const struct comparison_cell *cells; /* one per run, or NULL: see comparison_fill() */
	uint32_t number;
	enum pair_status status; /* the furthest from "same" of its cells' */
	bool in_first, in_later; /* whether the first run has it, and any other */
	bool is_changed;	 /* some cell is PAIR_CHANGED */
	bool significant;	 /* any run differs from the first */
	bool is_named, is_hot;	 /* as the selection asks, in some run */
	double first_hits;
	double change; /* the largest change in hits from the first run, with its sign */
	/* Of a block, the largest over the runs: most have no hits to be ordered by. */
	double sampled_cycles_change, sampled_cycles, sightings;
};

typedef VEC(struct comparison_row *) row_vec;

struct row_edits {
	uint32_t row, count;
	const struct edited_line *lines;
};

/* A later run against the first. Of the first run's own, only `row_of` and `marks` are set. */
struct comparison_step {
	struct scaling scaling;
	double paired[SIDE_COUNT]; /* as from share_paired() */
	double overlap;		   /* the sum over rows of the smaller side's hits */
	struct edit_marks marks;   /* the first run's lines are those edited in any later one */
	VEC(double) growths;	   /* of the selected rows whose events differ */

	/* What its cells are made from. */
	const uint32_t *row_of; /* for each of the run's items, the number of its row */
	uint8_t *statuses;	/* and that of its cell */
	VEC(struct row_edits) edits;
	size_t first_tested, tested_count; /* in the comparison's `tested` */
};

struct comparison {
	enum subject subject;
	struct run_set *set;
	size_t run_count;
	/* One per run. They have no tables but what the members of the filled rows index. */
	const struct view **views;
	struct comparison_step *steps; /* one per run */
	/* All that the selection's names and limit let through, by the size of their change. */
	row_vec rows;

	VEC(struct comparison_row) all_rows; /* by number */
	tested_row_vec tested;
	struct cutoffs cutoffs;
	struct intern texts;
	row_vec filled;
	struct intern cell_memory;
};

struct comparison_options {
	enum subject subject;
	enum scale_mode scale;
	struct pairing_options pairing; /* the new source tree is the last run's */
	struct selection selection;	/* applied after pairing and verdicts; `top` is not */
};

/* The rows of many runs' items. */
struct row_numbers {
	const uint32_t *const *row_of; /* for each run, each item's */
	size_t count;
};

/*
 * Borrows two or more runs, which all have the chosen event. For two, `numbers` is zeroed, and
 * their pairing tells. The caller owns `*ret`.
 */
[[nodiscard]] struct error *comparison_create(struct run_set *set, struct row_numbers numbers,
					      const struct comparison_options *options,
					      struct warnings *warnings, struct comparison **ret);
void comparison_destroy(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_destroy)
