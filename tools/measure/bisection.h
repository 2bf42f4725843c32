/* The search for the commit at which one function's cost grew. */
#pragma once

#include "tools/cli/explaining.h"
#include "tools/measure/measuring.h"

/* Set the first four, and zero the rest. */
struct bisection {
	struct measuring *measuring;
	struct revision ends[SIDE_COUNT]; /* the good one, and the bad one */
	const char *function; /* to follow; if NULL, it becomes that of the largest regression */
	size_t most_repeats;

	struct interval growth; /* of `function` between the ends */
	/* Those that may be the one. None if the ends show no regression. */
	text_vec candidates;
	const struct revision_run *culprit; /* NULL unless it is certain */
	/* From the culprit's parent to it; else between the closest runs on either side. */
	struct explained_runs compared;
	const struct explanation *explanation; /* its one */
	revision_run_vec runs;		       /* all that were tried, in that order */
};

[[nodiscard]] struct error *bisection_run(struct bisection *bisection);

/* NULL if that commit was not tried. */
struct revision_run *bisection_find_run(const struct bisection *bisection, const char *commit);
void bisection_free(struct bisection *bisection);
