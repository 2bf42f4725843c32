/* Tests many rows at once, lending each the variance between repeats that the others show. */
#pragma once

#include "query/stats/statistics.h"

/* One quantity of one row, measured in two runs. */
struct trial {
	/* Here `dispersion` is the part of one recording's that stays in the run's mean: 1/n. */
	struct estimate before, after;
	double shared_error; /* the squared relative error of the scale between the two */
	/* How the repeats lie round their own run's mean, in units of sampling variance. */
	double squares, freedom;
	double precision; /* value^2 / sampling variance in one recording: a count's samples */

	double p;	      /* result: the chance of such a difference from noise alone */
	double error;	      /* result: the relative standard error of the difference */
	double error_freedom; /* result: the degrees of freedom of that */
};

/* Fills in the results. The variance used is never below sampling noise. */
void trials_run(struct trial *trials, size_t count);
