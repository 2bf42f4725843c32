/* The arithmetic of significance. It knows nothing of profiles. */
#pragma once

#include <stddef.h>

/* A quantity of 0 or more, whose variance is unit * value + dispersion * value^2. */
struct estimate {
	double value;
	double unit;	   /* what one sample adds to it; above 0 */
	double dispersion; /* the squared relative error that more samples would not lessen */
};

/*
 * The squared distance between two estimates in standard errors, as the deviance of a negative
 * binomial model. Unlike (a - b)^2 / variance it holds for small and for lopsided counts.
 */
double estimates_deviance(struct estimate left, struct estimate right);

/* The chance that Student's t is further than `t` from 0. `freedom` may be INFINITY. */
double student_tail(double t, double freedom);

/* The standard errors on each side of an estimate that make its 95% interval. */
double student_margin(double freedom);

/* The median of chi-squared over its degrees of freedom: how low a typical sample variance is. */
double variance_median_bias(double freedom);

/* These sort `values`. The median of none is NAN. */
double median_of(double *values, size_t count);
/* The largest p-value that is a discovery at this rate (Benjamini and Hochberg), or -1. */
double discovery_cutoff(double *values, size_t count, double rate);
