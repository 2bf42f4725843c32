/* The gate: which functions and chains have grown, significantly and by enough. */
#pragma once

#include "query/compare/comparison.h"

struct check_line {
	const struct frame *frame; /* in the new run */
	const char *text;	   /* or NULL */
	bool edited;
	double growth; /* of the samples on the line, wherever it was compiled */
};

/* Why a row that grew does not fail the gate. */
enum excuse {
	EXCUSE_NONE,
	EXCUSE_INLINING, /* the code was in another function before */
	EXCUSE_REPLACES, /* it took over from other paths, and its functions did not grow */
};

struct finding {
	enum subject subject; /* functions or chains */
	enum pair_status status;
	struct verdict verdict;
	struct members members[SIDE_COUNT];
	const struct view_function
		*function; /* in the new run; of a chain's, the most grown, or NULL */
	enum excuse excuse;
	const struct check_line *lines; /* the likeliest cause first */
	size_t line_count;
};

struct check_options {
	double threshold; /* percent of the old run's total */
	enum scale_mode scale;
	struct pairing_options pairing;
	struct selection selection; /* `top` is not applied */
};

struct check {
	const struct view *views[SIDE_COUNT];
	struct run_pair *pair;
	struct pairing *pairing;
	double threshold;
	struct scaling scaling;
	bool has_chains;
	/* By growth, the regressions first and then those with an excuse. */
	const struct finding *findings;
	size_t finding_count, regression_count;
	const char *const *notes; /* the scaling's, and what could not be checked */
	size_t note_count;
	struct arena arena;
};

/* Borrows the views. The caller owns `*ret`. */
[[nodiscard]] struct error *check_create(const struct view *old, const struct view *new,
					 const struct check_options *options,
					 struct warnings *warnings, struct check **ret);
void check_destroy(struct check *check);
DEFINE_CLEANUP(struct check *, check_destroy)
