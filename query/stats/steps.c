/*
 * Every reading starts as a stretch of its own, and the least different neighbours are merged
 * until all that are left differ. Unlike splitting from the top, this finds a short spike too.
 */
#include "query/stats/steps.h"

#include <math.h>
#include <string.h>

#include "query/stats/statistics.h"

/* Roughly the chance that a level series gets a step. */
#define FALSE_STEP_RATE 0.02
/* A step moves to a preferred place that is within three standard errors of its best one. */
#define SNAP_DEVIANCE 9

enum { MAX_PASSES = 4 };

/* Running sums over readings, so that any stretch is a subtraction. */
struct sums {
	double weight, value, unit, dispersion;
};

struct stretch {
	size_t start;	 /* it ends where the next starts */
	double deviance; /* from the stretch before */
	bool differs;
};

struct series {
	const struct step_rules *rules;
	VEC(struct reading) known;
	VEC(size_t) position;		 /* of each in the caller's array */
	double level;			 /* the mean */
	double within, within_freedom;	 /* the dispersion of a run's recordings */
	double between, between_freedom; /* that of runs at one level */
	struct sums *before;		 /* each reading, and the end */
	struct stretch *stretches;	 /* and one that starts at the end */
	size_t count;
};

static void fit_within(struct series *series)
{
	double excess = 0, precision = 0;
	vec_for_each(reading, &series->known) {
		series->level += reading->value / (double)series->known.count;
		if (reading->value <= 0 || reading->repeats < 2)
			continue;
		double freedom = reading->repeats - 1;
		excess += reading->squares - freedom;
		precision += freedom * reading->value / reading->unit / reading->repeats;
		series->within_freedom += freedom;
	}
	series->within = precision > 0 ? fmax(excess / precision, 0) : 0;
}

/* The dispersion that the median difference of neighbours implies: steps hardly move it. */
static double fit_neighbours(const struct series *series)
{
	AUTO_FREE VEC(double) fits = {0};
	for (size_t i = 1; i < series->known.count; i++) {
		const struct reading *a = &series->known.items[i - 1], *b = a + 1;
		double level = (a->value + b->value) / 2, miss = a->value - b->value;
		double variance = miss * miss / variance_median_bias(1);
		if (level > 0)
			vec_push(&fits, (variance / level - a->unit - b->unit) / (2 * level));
	}
	if (fits.count + 1 < RUNS_FOR_SCATTER)
		return 0;
	vec_sort(&fits, compare_double);
	return fmax(fits.items[(fits.count - 1) / 2], 0);
}

static void accumulate(struct series *series)
{
	struct sums sums = {0};
	for (size_t i = 0; i < series->known.count; i++) {
		const struct reading *reading = &series->known.items[i];
		double dispersion = fmax(fmax(series->between, series->within / reading->repeats),
					 reading->error * reading->error);
		double weight = 1 / (reading->unit + dispersion * series->level);
		sums.weight += weight;
		sums.value += weight * reading->value;
		sums.unit += weight * weight * reading->unit;
		sums.dispersion += weight * weight * dispersion;
		series->before[i + 1] = sums;
	}
}

static struct estimate estimate_of(const struct series *series, size_t start, size_t end)
{
	const struct sums *from = &series->before[start], *to = &series->before[end];
	double weight = to->weight - from->weight;
	return (struct estimate){
		.value = (to->value - from->value) / weight,
		.unit = (to->unit - from->unit) / (weight * weight),
		.dispersion = (to->dispersion - from->dispersion) / (weight * weight),
	};
}

/* The deviance between a stretch and the one before, were it to start at `start`. */
static double deviance_at(const struct series *series, const struct stretch *stretch, size_t start)
{
	return estimates_deviance(estimate_of(series, stretch[-1].start, start),
				  estimate_of(series, start, stretch[1].start));
}

static void test_stretch(const struct series *series, struct stretch *stretch)
{
	struct estimate earlier = estimate_of(series, stretch[-1].start, stretch->start);
	struct estimate later = estimate_of(series, stretch->start, stretch[1].start);
	stretch->deviance = estimates_deviance(earlier, later);
	stretch->differs = false;
	if (stretch->deviance < 4 ||
	    !series->rules->matters(earlier.value, later.value, series->rules->context))
		return;
	/* Only the fitted part of the variance is uncertain (Satterthwaite). */
	double fitted = (earlier.dispersion + later.dispersion) * (earlier.value + later.value) / 2;
	double part = fitted / (fitted + earlier.unit + later.unit);
	double freedom = series->within_freedom + series->between_freedom;
	freedom = freedom > 0 && part > 0 ? (freedom + 2) / (part * part) : INFINITY;
	/* There are n^2 / 2 stretches to choose from, but those that overlap are much alike. */
	double choices = pow((double)series->known.count - 1, 1.5);
	stretch->differs =
		student_tail(sqrt(stretch->deviance), freedom) * choices <= FALSE_STEP_RATE;
}

static void merge_alike(struct series *series)
{
	struct stretch *stretches = series->stretches;
	for (size_t i = 1; i < series->count; i++)
		test_stretch(series, &stretches[i]);
	for (;;) {
		size_t weakest = 0;
		double least = 0;
		for (size_t i = 1; i < series->count; i++) {
			if ((!weakest || stretches[i].deviance < least) && !stretches[i].differs) {
				weakest = i;
				least = stretches[i].deviance;
			}
		}
		if (!weakest)
			return;
		memmove(&stretches[weakest], &stretches[weakest + 1],
			(series->count - weakest) * sizeof *stretches);
		series->count--;
		for (size_t i = MAX(weakest - 1, 1); i <= weakest && i < series->count; i++)
			test_stretch(series, &stretches[i]);
	}
}

/* Early merges are made on little evidence, so a step may have ended up beside its place. */
static void settle_steps(struct series *series)
{
	const bool *preferred = series->rules->preferred;
	for (size_t i = 1; i < series->count; i++) {
		struct stretch *stretch = &series->stretches[i];
		double best = -1;
		for (size_t start = stretch[-1].start + 1; start < stretch[1].start; start++) {
			double deviance = deviance_at(series, stretch, start);
			if (preferred && preferred[series->position.items[start]])
				deviance += SNAP_DEVIANCE;
			if (deviance > best) {
				best = deviance;
				stretch->start = start;
			}
		}
	}
}

static void cut(struct series *series)
{
	accumulate(series);
	series->count = series->known.count;
	for (size_t i = 0; i <= series->count; i++)
		series->stretches[i].start = i;
	merge_alike(series);
	settle_steps(series);
	merge_alike(series);
}

/* The dispersion of the readings round their stretches' levels. */
static double fit_residuals(const struct series *series)
{
	double excess = 0, precision = 0;
	for (size_t i = 0; i < series->count; i++) {
		size_t start = series->stretches[i].start, end = series->stretches[i + 1].start;
		double level = estimate_of(series, start, end).value;
		double kept = 1 - 1 / (double)(end - start);
		for (size_t at = start; at < end && level > 0; at++) {
			const struct reading *reading = &series->known.items[at];
			double miss = reading->value - level;
			excess += miss * miss / (reading->unit * level) - kept;
			precision += kept * level / reading->unit;
		}
	}
	return precision > 0 ? fmax(excess / precision, 0) : 0;
}

static void find_stretches(struct series *series)
{
	fit_within(series);
	series->between = fit_neighbours(series);
	if (series->known.count >= RUNS_FOR_SCATTER)
		series->between_freedom = (double)series->known.count - 2;
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		cut(series);
		double residual = fit_residuals(series);
		if (series->count == 1 || residual <= series->between)
			return;
		series->between = residual;
		series->between_freedom = (double)(series->known.count - series->count);
	}
}

void steps_find(const struct reading *readings, size_t count, const struct step_rules *rules,
		bool *starts)
{
	AUTO_FREE struct sums *before = xcalloc(count + 1, sizeof *before);
	AUTO_FREE struct stretch *stretches = xcalloc(count + 1, sizeof *stretches);
	struct series series = {.rules = rules, .before = before, .stretches = stretches};
	for (size_t i = 0; i < count; i++) {
		if (isnan(readings[i].value))
			continue;
		vec_push(&series.known, readings[i]);
		vec_push(&series.position, i);
	}
	if (series.known.count > 1) {
		find_stretches(&series);
		for (size_t i = 1; i < series.count; i++)
			starts[series.position.items[stretches[i].start]] = true;
	}
	vec_free(&series.known);
	vec_free(&series.position);
}
