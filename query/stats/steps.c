/*
 * Every reading starts as a stretch of its own, and the least different neighbours are merged
 * until all that are left differ. Unlike splitting from the top, this finds a short spike too.
 */
#include "query/stats/steps.h"

#include <float.h>
#include <math.h>

#include "query/stats/statistics.h"

/* Roughly the chance that a level series gets a step. */
#define FALSE_STEP_RATE 0.02
/* A step moves to a preferred place that is within three standard errors of its best one. */
#define SNAP_DEVIANCE 9

enum { MAX_PASSES = 4 };

/* Running sums over readings, so that any stretch is a subtraction. */
struct running_sums {
	double weight, value, unit, dispersion;
};

struct step_search {
	const struct step_rules *rules;
	VEC(struct reading) known;
	VEC(size_t) position;		 /* of each in the caller's array */
	double level;			 /* the mean */
	double within, within_freedom;	 /* the dispersion of a run's recordings */
	double between, between_freedom; /* that of runs at one level */
	struct running_sums *before;	 /* each reading, and the end */
	size_t *starts;			 /* of each stretch, and the end */
	size_t count;
};

static void fit_within(struct step_search *search)
{
	double excess = 0, precision = 0;
	vec_for_each(reading, &search->known) {
		search->level += reading->value / (double)search->known.count;
		if (reading->value <= 0 || reading->repeats < 2)
			continue;
		double freedom = reading->repeats - 1;
		excess += reading->squares - freedom;
		precision += freedom * reading->value / reading->unit / reading->repeats;
		search->within_freedom += freedom;
	}
	search->within = precision > 0 ? fmax(excess / precision, 0) : 0;
}

/* The dispersion that the median difference of neighbours implies: steps hardly move it. */
static double fit_neighbours(const struct step_search *search)
{
	AUTO_FREE VEC(double) fits = {0};
	for (size_t i = 1; i < search->known.count; i++) {
		const struct reading *a = &search->known.items[i - 1], *b = a + 1;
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

static void accumulate(struct step_search *search)
{
	struct running_sums sums = {0};
	for (size_t i = 0; i < search->known.count; i++) {
		const struct reading *reading = &search->known.items[i];
		double dispersion = fmax(fmax(search->between, search->within / reading->repeats),
					 reading->error * reading->error);
		double weight = 1 / (reading->unit + dispersion * search->level);
		sums.weight += weight;
		sums.value += weight * reading->value;
		sums.unit += weight * weight * reading->unit;
		sums.dispersion += weight * weight * dispersion;
		search->before[i + 1] = sums;
	}
}

static struct estimate estimate_of(const struct step_search *search, size_t start, size_t end)
{
	const struct running_sums *from = &search->before[start], *to = &search->before[end];
	double weight = to->weight - from->weight;
	return (struct estimate){
		.value = (to->value - from->value) / weight,
		.unit = (to->unit - from->unit) / (weight * weight),
		.dispersion = (to->dispersion - from->dispersion) / (weight * weight),
	};
}

/* The deviance between two stretches that meet at `middle`. */
static double deviance_at(const struct step_search *search, size_t start, size_t middle, size_t end)
{
	return estimates_deviance(estimate_of(search, start, middle),
				  estimate_of(search, middle, end));
}

static bool levels_differ(const struct step_search *search, struct estimate earlier,
			  struct estimate later, double deviance)
{
	if (deviance < 4 ||
	    !search->rules->matters(earlier.value, later.value, search->rules->context))
		return false;
	/* Only the fitted part of the variance is uncertain (Satterthwaite). */
	double fitted = (earlier.dispersion + later.dispersion) * (earlier.value + later.value) / 2;
	double part = fitted / (fitted + earlier.unit + later.unit);
	double freedom = search->within_freedom + search->between_freedom;
	freedom = freedom > 0 && part > 0 ? (freedom + 2) / (part * part) : INFINITY;
	/* There are n^2 / 2 stretches to choose from, but those that overlap are much alike. */
	double choices = pow((double)search->known.count - 1, 1.5);
	return student_tail(sqrt(deviance), freedom) * choices *
		       fmax(search->rules->series_count, 1) <=
	       FALSE_STEP_RATE;
}

/* Where two stretches meet. */
struct border {
	size_t previous, next; /* the borders beside it that still stand */
	double deviance;       /* INFINITY if the stretches differ, or are merged */
};

/* A tournament: node i has the weaker of those in nodes 2i and 2i + 1, and the leaves come last. */
struct borders {
	struct border *all;
	size_t *weakest;
	size_t count;
};

static void play_round(const struct borders *borders, size_t node)
{
	size_t one = borders->weakest[2 * node], other = borders->weakest[2 * node + 1];
	int order = COMPARE(borders->all[one].deviance, borders->all[other].deviance);
	borders->weakest[node] = order < 0 || (!order && one < other) ? one : other;
}

static void set_deviance(const struct borders *borders, size_t at, double deviance)
{
	borders->all[at].deviance = deviance;
	for (size_t node = (borders->count + at) / 2; node; node /= 2)
		play_round(borders, node);
}

static double test_border(const struct step_search *search, const struct borders *borders,
			  size_t at)
{
	if (!at || at == search->count)
		return INFINITY;
	const size_t *starts = search->starts;
	struct estimate earlier =
		estimate_of(search, starts[borders->all[at].previous], starts[at]);
	struct estimate later = estimate_of(search, starts[at], starts[borders->all[at].next]);
	double deviance = estimates_deviance(earlier, later);
	return levels_differ(search, earlier, later, deviance) ? INFINITY : fmin(deviance, DBL_MAX);
}

static void merge_alike(struct step_search *search)
{
	size_t count = search->count + 1;
	AUTO_FREE struct border *all = xcalloc(count, sizeof *all);
	AUTO_FREE size_t *weakest = xcalloc(2 * count, sizeof *weakest);
	const struct borders borders = {all, weakest, count};
	for (size_t at = 0; at < count; at++) {
		all[at] = (struct border){at - 1, .next = at + 1};
		all[at].deviance = test_border(search, &borders, at);
		weakest[count + at] = at;
	}
	for (size_t node = count - 1; node; node--)
		play_round(&borders, node);
	while (all[weakest[1]].deviance < INFINITY) {
		const struct border gone = all[weakest[1]];
		set_deviance(&borders, weakest[1], INFINITY);
		all[gone.previous].next = gone.next;
		all[gone.next].previous = gone.previous;
		set_deviance(&borders, gone.previous, test_border(search, &borders, gone.previous));
		set_deviance(&borders, gone.next, test_border(search, &borders, gone.next));
	}
	search->count = 0;
	for (size_t at = all->next; at < count; at = all[at].next)
		search->starts[++search->count] = search->starts[at];
}

/* Early merges are made on little evidence, so a step may have ended up beside its place. */
static void settle_steps(struct step_search *search)
{
	const bool *preferred = search->rules->preferred;
	for (size_t i = 1; i < search->count; i++) {
		size_t *starts = search->starts;
		double best = -1;
		for (size_t start = starts[i - 1] + 1; start < starts[i + 1]; start++) {
			double deviance = deviance_at(search, starts[i - 1], start, starts[i + 1]);
			if (preferred && preferred[search->position.items[start]])
				deviance += SNAP_DEVIANCE;
			if (deviance > best) {
				best = deviance;
				starts[i] = start;
			}
		}
	}
}

static void cut(struct step_search *search)
{
	accumulate(search);
	search->count = search->known.count;
	for (size_t i = 0; i <= search->count; i++)
		search->starts[i] = i;
	merge_alike(search);
	settle_steps(search);
	merge_alike(search);
}

/* The dispersion of the readings round their stretches' levels. */
static double fit_residuals(const struct step_search *search)
{
	double excess = 0, precision = 0;
	for (size_t i = 0; i < search->count; i++) {
		size_t start = search->starts[i], end = search->starts[i + 1];
		double level = estimate_of(search, start, end).value;
		double kept = 1 - 1 / (double)(end - start);
		for (size_t at = start; at < end && level > 0; at++) {
			const struct reading *reading = &search->known.items[at];
			double miss = reading->value - level;
			excess += miss * miss / (reading->unit * level) - kept;
			precision += kept * level / reading->unit;
		}
	}
	return precision > 0 ? fmax(excess / precision, 0) : 0;
}

static void find_stretches(struct step_search *search)
{
	fit_within(search);
	search->between = fit_neighbours(search);
	if (search->known.count >= RUNS_FOR_SCATTER)
		search->between_freedom = (double)search->known.count - 2;
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		cut(search);
		double residual = fit_residuals(search);
		if (search->count == 1 || residual <= search->between)
			return;
		search->between = residual;
		search->between_freedom = (double)(search->known.count - search->count);
	}
}

static double level_of(const struct step_search *search, size_t stretch)
{
	return estimate_of(search, search->starts[stretch], search->starts[stretch + 1]).value;
}

/* 1 or -1 as the step at a stretch's start goes up or down; 0 if it comes from nothing or ends so.
 */
static int direction_of(const struct step_search *search, size_t stretch)
{
	double earlier = level_of(search, stretch - 1), later = level_of(search, stretch);
	return earlier > 0 && later > 0 ? COMPARE(later, earlier) : 0;
}

/* Sees whether the steps between the stretches `first` to `last` inclusive are a drift. */
static void seek_drift(const struct step_search *search, size_t first, size_t last, bool *starts)
{
	drift_vec *drifts = search->rules->drifts;
	size_t start = search->starts[first];
	AUTO_FREE VEC(struct weighed_value) values = {0};
	for (size_t i = first; i <= last; i++) {
		double level = level_of(search, i);
		for (size_t at = search->starts[i]; at < search->starts[i + 1]; at++) {
			const struct reading *reading = &search->known.items[at];
			double variance = (reading->unit + search->between * level) * level;
			vec_push(&values,
				 (struct weighed_value){reading->value, 1 / variance,
							at > start && at == search->starts[i]});
		}
	}
	struct drift drift;
	if (!drift_find(values.items, values.count, search->rules->least_step, &drift))
		return;
	const size_t *positions = search->position.items + start;
	for (size_t i = 1; i < values.count; i++)
		starts[positions[i]] = values.items[i].is_step;
	drift.from = positions[drift.from];
	drift.to = positions[drift.to];
	if (search->rules->matters(drift.before, drift.after, search->rules->context))
		vec_push(drifts, drift);
}

static void find_drifts(const struct step_search *search, bool *starts)
{
	for (size_t first = 0, last = 1; last < search->count; first = last++) {
		int direction = direction_of(search, last);
		while (last + 1 < search->count && direction_of(search, last + 1) == direction)
			last++;
		if (direction)
			seek_drift(search, first, last, starts);
	}
}

void steps_find(const struct reading *readings, size_t count, const struct step_rules *rules,
		bool *starts)
{
	AUTO_FREE struct running_sums *before = xcalloc(count + 1, sizeof *before);
	AUTO_FREE size_t *stretches = xcalloc(count + 1, sizeof *stretches);
	struct step_search search = {.rules = rules, .before = before, .starts = stretches};
	for (size_t i = 0; i < count; i++) {
		if (isnan(readings[i].value))
			continue;
		vec_push(&search.known, readings[i]);
		vec_push(&search.position, i);
	}
	if (search.known.count > 1) {
		find_stretches(&search);
		for (size_t i = 1; i < search.count; i++)
			starts[search.position.items[stretches[i]]] = true;
		if (rules->drifts)
			find_drifts(&search, starts);
	}
	vec_free(&search.known);
	vec_free(&search.position);
}
