/* Tells a change from noise, over all the rows of a comparison of two runs. */
#pragma once

#include "query/view/view.h"

enum scale_mode { SCALE_MEDIAN, SCALE_TOTAL, SCALE_NONE };

/* A row with fewer, in both runs together, is not tested. */
enum { VERDICT_MIN_SAMPLES = 20 };

enum verdict_kind {
	VERDICT_TOO_FEW, /* too few samples to tell */
	VERDICT_NOISE,
	VERDICT_MORE_OFTEN,
	VERDICT_LESS_OFTEN,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_HOTTER, /* more events, and no cycles to tell why */
	VERDICT_COLDER,
};

struct verdict {
	enum verdict_kind kind;
	bool significant;		   /* in its events or in its cycles per execution */
	bool events_differ, cycles_differ; /* significantly */
	double growth;	/* the scaled change in its events, in percent of the old run's total */
	double p;	/* the chance that noise alone changes its events so much; 1 if untested */
	double error;	/* the standard error of `growth`; 0 if untested */
	double freedom; /* the degrees of freedom of `error` */
};

/* How two runs were made comparable. */
struct scaling {
	enum scale_mode mode; /* the one used: SCALE_TOTAL if too few rows allow a median */
	double factor;	      /* the new run's events per recording are multiplied by it */
	double total_change;  /* percent, in events per recording, unscaled; NAN if events differ */
	bool has_repeats;     /* if not, verdicts cover sampling noise alone */
	/*
	 * Sentences for the report: the factor, what the noise covers, how the recordings differ.
	 */
	const char *const *notes;
	size_t note_count;
	double error;	/* the relative standard error of `factor`, from sampling */
	size_t anchors; /* the rows that it is the median of, or 0 */
	/* How much work each recording of a run did. Their mean is 1. */
	const double *sizes_before, *sizes_after;
};

/* A row's amounts. A side that does not have the row is NULL. */
struct verdict_input {
	const struct amount *before, *after;
	bool edited; /* its source changed: it is a poor guide to the scale, and a suspect */
	bool recut;  /* one execution means different things on the two sides */
};

/* Rows of two runs. */
struct verdict_table {
	const struct view *before, *after; /* their tables are not read */
	const struct scaling *scaling;	   /* that of the two runs, whatever the rows are */
	const struct verdict_input *rows;
	size_t count;
	struct verdict *verdicts; /* one per row: the result */
};

/* Judges the tables that make one report, and holds the false discovery rate over them all. */
void verdicts_judge(const struct verdict_table *tables, size_t count);

/* The same in three steps, for a report whose tables are not all in memory at once. */

/* A row that was tested, and whose verdict waits for the tests of all the others. */
struct tested_row {
	uint32_t row;
	bool edited, has_events_test;
	enum verdict_kind if_events_differ, if_cycles_differ;
	double cycles_p;	/* NAN if untested, and INFINITY for a change too small to matter */
	struct verdict verdict; /* if neither differs */
};

typedef VEC(struct tested_row) tested_row_vec;

/* The largest p-values that are discoveries. */
struct cutoffs {
	double by_edited[2];
};

/* Appends the rows that have enough samples, in order. The table's verdicts are left alone. */
void verdicts_test(const struct verdict_table *table, tested_row_vec *tested);
struct cutoffs verdicts_find_cutoffs(const struct tested_row *tested, size_t count);
struct verdict verdict_of_tested(const struct tested_row *tested, struct cutoffs cutoffs);
/* That of any other row of the table's two runs. */
struct verdict verdict_of_untested(const struct verdict_table *table, struct verdict_input row);

/*
 * For each row, cycles per execution after over before where those clearly differ, else 1. It needs
 * no scale, and leaves the verdicts alone.
 */
void verdicts_slowdowns(const struct verdict_table *table, double *slowdowns);

/* For JSON and CSV, as in "more_often", and for text, as in "runs more often". */
const char *verdict_name(enum verdict_kind kind);
const char *verdict_phrase(enum verdict_kind kind);
const char *scale_mode_name(enum scale_mode mode);

/* The rules for cycles per execution, which change points follow too. */

enum { MIN_TIMED_SIGHTINGS = 10 }; /* independent ones */
/* The hardware counts whole cycles, so no sighting is more exact than this. */
#define ROUNDING_VARIANCE (1.0 / 12)

/*
 * Sightings in one stack share its caches and predictors, so only stacks count. They are not
 * recorded, but each sample in the row was one, and none held more sightings than its depth.
 */
double independent_sightings(double sightings, double samples, uint32_t stack_depth);

/* At least 5%, and half a cycle. */
bool cycles_change_matters(double before, double after);

static inline bool verdict_is_significant(enum verdict_kind kind)
{
	return kind > VERDICT_NOISE;
}

/* Whether it is a change for the worse. */
static inline bool verdict_is_growth(enum verdict_kind kind)
{
	return kind == VERDICT_MORE_OFTEN || kind == VERDICT_SLOWER || kind == VERDICT_HOTTER;
}
