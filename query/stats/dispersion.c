/*
 * Three repeats say little about one row's variance, but much about that of rows like it. So the
 * dispersion is fitted to groups of rows of like size, and each row's own variance is shrunk
 * towards the fit, by as much as the rows agree with each other. docs/noise.md has the method.
 */
#include "query/stats/dispersion.h"

#include <math.h>

#include "base/vec.h"

enum {
	FIRST_GROUP = 12, /* rows; each later group, of smaller rows, is twice as large */
	MIN_PRIOR =
		4, /* degrees of freedom that a fit to many rows is worth, however they differ */
	MAX_PRIOR = 40,	   /* and if they all agree */
	WILDEST_RATIO = 25 /* one wild row says no more than this about the others */
};

/* A trial that has repeats. */
struct fitted {
	struct trial *trial;
	double dispersion; /* of its group */
	double ratio;	   /* its own variance over the group's */
};

static int compare_precision(const void *left, const void *right)
{
	const struct trial *a = ((const struct fitted *)left)->trial;
	const struct trial *b = ((const struct fitted *)right)->trial;
	return a->precision != b->precision ? COMPARE(b->precision, a->precision) : COMPARE(a, b);
}

/* Picks the dispersion at which half of the rows vary more than it predicts. */
static void fit_group(struct fitted *rows, size_t count, double *scratch)
{
	for (size_t i = 0; i < count; i++) {
		const struct trial *trial = rows[i].trial;
		double variance = trial->squares / trial->freedom;
		scratch[i] =
			(variance / variance_median_bias(trial->freedom) - 1) / trial->precision;
	}
	double dispersion = fmax(median_of(scratch, count), 0);
	for (size_t i = 0; i < count; i++) {
		const struct trial *trial = rows[i].trial;
		rows[i].dispersion = dispersion;
		rows[i].ratio =
			trial->squares / trial->freedom / (1 + dispersion * trial->precision);
	}
}

/*
 * The degrees of freedom that the fit is worth. If true variances follow an inverse chi-squared
 * law with d of them, the ratios' second moment is 1 + 2 / (d - 4) times what chance gives.
 */
static double prior_freedom(const struct fitted *rows, size_t count)
{
	double sum = 0, squares = 0;
	for (size_t i = 0; i < count; i++) {
		double ratio = fmin(rows[i].ratio, WILDEST_RATIO);
		sum += ratio;
		squares += ratio * ratio / (1 + 2 / rows[i].trial->freedom);
	}
	double rows_seen = (double)count, mean = fmax(sum / rows_seen, 1);
	/* Few rows cannot show that they agree, hence the second term. */
	double excess = fmax(squares / rows_seen / (mean * mean) - 1, 0) + 2 / rows_seen;
	/* Nor is the fit worth more than the other rows, of which a median wastes 60%. */
	double others = 0.4 * (rows_seen - 1) * rows->trial->freedom;
	return fmin(fmin(MIN_PRIOR + 2 / excess, others), MAX_PRIOR);
}

static void conclude(struct trial *trial, double dispersion, double ratio, double freedom)
{
	struct estimate before = trial->before, after = trial->after;
	before.dispersion = before.dispersion * dispersion + trial->shared_error / 2;
	after.dispersion = after.dispersion * dispersion + trial->shared_error / 2;
	double level = (before.value + after.value) / 2;
	double sampling = (before.unit + after.unit) / level + trial->shared_error;
	double fitted = (before.unit + after.unit) / level + before.dispersion + after.dispersion;
	ratio = fmax(ratio, sampling / fitted);
	trial->p = student_tail(sqrt(estimates_deviance(before, after) / ratio), freedom);
	trial->error = sqrt(fitted * ratio);
	trial->error_freedom = freedom;
}

static void conclude_shrunk(const struct fitted *row, double prior)
{
	double own = row->trial->freedom;
	/* A row that is plainly wilder than its group gets little comfort from it. */
	double weight = row->ratio > 1 + 4 * sqrt(2 / own) ? fmin(prior, 1) : prior;
	double ratio = (weight + own * row->ratio) / (weight + own);
	conclude(row->trial, row->dispersion, ratio,
		 (weight < prior ? fmin(prior, MIN_PRIOR) : prior) + own);
}

void trials_run(struct trial *trials, size_t count)
{
	AUTO_FREE struct fitted *rows = xcalloc(count, sizeof *rows);
	AUTO_FREE double *scratch = xcalloc(count, sizeof *scratch);
	size_t repeated = 0;
	for (size_t i = 0; i < count; i++) {
		if (trials[i].freedom > 0)
			rows[repeated++].trial = &trials[i];
		else
			conclude(&trials[i], 0, 1, INFINITY);
	}
	if (!repeated)
		return;
	sort_array(rows, repeated, sizeof *rows, compare_precision);
	for (size_t start = 0, size = FIRST_GROUP; start < repeated; start += size, size *= 2) {
		if (repeated - start < 2 * size)
			size = repeated - start;
		fit_group(rows + start, size, scratch);
	}
	double prior = prior_freedom(rows, repeated);
	for (size_t i = 0; i < repeated; i++)
		conclude_shrunk(&rows[i], prior);
}
