/*
 * Runs compared as `perf diff` does: by the names of symbols, modules or source lines. So `f.cold`
 * has a row of its own, while C++ overloads share one. Only lines are mapped, through shifts.
 */
#pragma once

#include "query/stats/verdict.h"
#include "query/view/run_set.h"

enum sort_key { KEY_DSO, KEY_SYMBOL, KEY_SRCLINE, KEY_COUNT };

enum compute { COMPUTE_DELTA_ABS, COMPUTE_DELTA, COMPUTE_RATIO, COMPUTE_WDIFF };

struct overhead_options {
	enum sort_key keys[KEY_COUNT]; /* distinct, in the order of their columns */
	size_t key_count;
	enum compute compute;
	uint64_t weights[2]; /* for COMPUTE_WDIFF: of the first run, and of each later one */
	/* If not ordered, rows go by the size of their change; else by one run's column. */
	bool ordered;
	size_t order;
	bool baseline_only; /* only rows that the first run shares with another */
	bool significant_only;
	bool relative; /* shares are of the selection, not of the run */
	/* For each run, what shares are of, if that is more than its view holds; or NULL. */
	const uint64_t *totals;
	enum scale_mode scale;
	struct selection selection;
};

struct overhead_cell {
	uint64_t samples; /* 0 if the run does not have the row */
	uint64_t events;  /* over all recordings */
	double period;	  /* events per recording, rounded */
	double hits;
	struct verdict verdict; /* against the first run */
};

struct overhead_row {
	const char *names[KEY_COUNT]; /* NULL for those that are no keys; a line as in the last run
					 that has it */
	const char *first_line;	      /* where that line stands in the first run, or NULL */
	bool in_kernel;
	const struct overhead_cell *cells; /* one per run */
	bool significant;
	double change; /* the largest change in hits from the first run, with its sign */
};

struct overhead {
	struct overhead_options options;
	const struct view *const *views; /* without tables */
	size_t run_count;
	const uint64_t *totals;		/* one per run: the events that make 100% */
	uint64_t baseline_total;	/* the first, less the rows that `baseline_only` drops */
	const struct scaling *scalings; /* one per run; the first is unused */
	const struct overhead_row *rows;
	size_t row_count;
	size_t left_out; /* by the selection's `top` */
	/* A module that holds most of a later run but nothing of the first; or NULL. */
	const char *foreign_dso;
	struct arena arena;
};

/* Borrows two or more runs, which all have the chosen event. The caller owns `*ret`. */
[[nodiscard]] struct error *
overhead_create(struct run_set *set, const struct overhead_options *options, struct overhead **ret);
void overhead_destroy(struct overhead *overhead);
DEFINE_CLEANUP(struct overhead *, overhead_destroy)

/*
 * A later run's figure by the options' method. As in perf it is NAN if that run does not have the
 * row, and for a ratio or a weighted difference also if the first does not.
 */
long double overhead_compute(const struct overhead_options *options, const struct overhead_row *row,
			     size_t run);

/* "dso", "symbol" or "srcline". */
const char *sort_key_name(enum sort_key key);
/* "delta-abs", "delta", "ratio" or "wdiff". */
const char *compute_name(enum compute compute);
