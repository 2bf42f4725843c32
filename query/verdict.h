/* Tells a change from noise, over all the rows of a comparison of two runs. */
#pragma once

#include "query/view.h"

enum scale_mode { SCALE_MEDIAN, SCALE_TOTAL, SCALE_NONE };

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
	double growth; /* the scaled change in its events, in percent of the old run's total */
};

/* How two runs were made comparable. */
struct scaling {
	enum scale_mode mode; /* the one used: SCALE_TOTAL if too few rows allow a median */
	double factor;	      /* the new run's events per recording are multiplied by it */
	double total_change;  /* percent, in events per recording, unscaled; NAN if events differ */
	bool has_repeats;     /* if not, verdicts cover sampling noise alone */
	/* Sentences for the report: the factor, what the noise covers, how the recordings differ.
	 */
	const char *const *notes;
	size_t note_count;
};

/* A row's amounts. A side that does not have the row is NULL. */
struct verdict_input {
	const struct amount *old, *new;
};

/* Fills in `count` verdicts and `*scaling`, whose notes live in `arena`. */
void verdicts_judge(const struct view *old, const struct view *new, enum scale_mode mode,
		    const struct verdict_input *rows, size_t count, struct arena *arena,
		    struct verdict *verdicts, struct scaling *scaling);

/* For JSON and CSV, as in "more_often", and for text, as in "runs more often". */
const char *verdict_name(enum verdict_kind kind);
const char *verdict_phrase(enum verdict_kind kind);
const char *scale_mode_name(enum scale_mode mode);
