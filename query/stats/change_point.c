/* Finds the steps of a series' cycles and of its events, and says what kind of change each is. */
#include "query/stats/change_point.h"

#include <math.h>

#include "base/hash.h"
#include "query/stats/scaling.h"
#include "query/stats/steps.h"
#include "query/view/event.h"

static struct reading read_events(const struct view *view, const struct scaling *scaling,
				  const struct repeat *repeats, double sum, double total)
{
	double count = (double)view->recording_count, factor = scaling->factor;
	struct reading reading = {
		.value = factor * sum / count, .error = scaling->error, .repeats = count};
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct event_profile *recording = view->recordings[i];
		double part = scaling->mode == SCALE_NONE
				      ? 1 / count
				      : fmax((double)recording->events, 1) / total;
		reading.unit += factor * part * mean_period(recording) / count;
		if (repeats && sum > 0) {
			double miss = repeats[i].events - part * sum;
			reading.squares += miss * miss / (part * sum * mean_period(recording));
		}
	}
	return reading;
}

static struct reading read_cycles(const struct view *view, const struct repeat *repeats)
{
	struct timing all = {0};
	double sightings = 0;
	for (size_t i = 0; repeats && i < view->recording_count; i++) {
		const struct event_profile *recording = view->recordings[i];
		timing_add(&all, &repeats[i].cycles);
		sightings += independent_sightings((double)repeats[i].cycles.count,
						   repeats[i].events / mean_period(recording),
						   recording->stack_depth);
	}
	if (!repeats || !all.sum || timing_is_lower_bound(&all) || sightings < MIN_TIMED_SIGHTINGS)
		return (struct reading){.value = NAN};
	double variance = fmax(timing_variance(&all), ROUNDING_VARIANCE) / sightings;
	struct reading reading = {.value = timing_mean(&all), .unit = variance / timing_mean(&all)};
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct timing *timing = &repeats[i].cycles;
		if (!timing->count)
			continue;
		double miss = timing_mean(timing) - reading.value;
		reading.squares +=
			miss * miss * (double)timing->count / (double)all.count / variance;
		reading.repeats++;
	}
	return reading;
}

struct series_point series_point_of(const struct view *view, const struct scaling *scaling,
				    const struct repeat *repeats, size_t pieces)
{
	if (!view)
		return (struct series_point){.events.value = NAN, .cycles.value = NAN};
	double sum = 0, total = 0;
	uint64_t processors = 0, last = 0;
	for (size_t i = 0; i < view->recording_count; i++) {
		sum += repeats ? repeats[i].events : 0;
		total += fmax((double)view->recordings[i]->events, 1);
		uint64_t processor = hash_text(view->profiles[i]->processor);
		processors += processor != last ? processor : 0;
		last = processor;
	}
	return (struct series_point){
		.events = read_events(view, scaling, repeats, sum, total),
		.cycles = read_cycles(view, repeats),
		.hits = 100 * sum / total,
		.counts_cycles = event_counts_cycles(view->recordings[0]->name),
		.basis = hash_mix(hash_mix(0, processors), pieces),
	};
}

static bool cycles_matter(double before, double after, const void *context)
{
	(void)context;
	return cycles_change_matters(before, after);
}

static void find_cycle_steps(const struct series_point *points, size_t count, double series_count,
			     bool *starts)
{
	AUTO_FREE struct reading *readings = xcalloc(count, sizeof *readings);
	CLEANUP(map_free) struct map done = {0};
	for (uint32_t first = 0; first < count; first++) {
		if (isnan(points[first].cycles.value) || !map_add_key(&done, points[first].basis))
			continue;
		for (size_t i = 0; i < count; i++) {
			readings[i] = points[i].cycles;
			if (points[i].basis != points[first].basis)
				readings[i].value = NAN;
		}
		steps_find(readings, count,
			   &(struct step_rules){.matters = cycles_matter,
						.series_count = series_count},
			   starts);
	}
}

static bool events_matter(double before, double after, const void *least)
{
	return fabs(after - before) >= *(const double *)least * fmin(before, after);
}

/* Fills in `readings`, in which gaps are unknown. Returns the least relative change that matters.
 */
static double list_events(const struct series_point *points, size_t count, struct reading *readings)
{
	size_t first = count, last = 0;
	double hits = 0;
	for (size_t i = 0; i < count; i++) {
		readings[i] = points[i].events;
		hits = fmax(hits, points[i].hits);
		if (readings[i].value > 0) {
			first = MIN(first, i);
			last = i;
		}
	}
	for (size_t i = first; i < last; i++)
		if (readings[i].value == 0)
			readings[i].value = NAN;
	/* 5% of itself or 1% of the run, but 2% of itself at least. */
	return hits > 20 ? fmax(1 / hits, 0.02) : 0.05;
}

/*
 * Splits sorted values into the two groups that lie closest round their means. Returns the highest
 * of the lower group, and sets the means and the variance about them.
 */
static double split_in_two(const double *values, size_t count, double *levels, double *variance)
{
	enum { FEWEST = 3 };
	double sum = 0, squares = 0, below = 0, border = 0;
	for (size_t i = 0; i < count; i++) {
		sum += values[i];
		squares += values[i] * values[i];
	}
	*variance = INFINITY;
	for (size_t lower = 1; lower + FEWEST <= count; lower++) {
		below += values[lower - 1];
		double low = below / (double)lower, high = (sum - below) / (double)(count - lower);
		double left = (squares - low * below - high * (sum - below)) / (double)(count - 2);
		if (lower >= FEWEST && left < *variance) {
			*variance = left;
			levels[0] = low;
			levels[1] = high;
			border = values[lower - 1];
		}
	}
	return border;
}

bool instability_find(const struct series_point *points, size_t count, struct instability *ret)
{
	enum { FEWEST_FLIPS = 4, LONGEST_MEAN_STAY = 6 };
	AUTO_FREE struct reading *readings = xcalloc(count, sizeof *readings);
	double least = list_events(points, count, readings), unit = 0, variance;
	AUTO_FREE VEC(double) values = {0};
	for (size_t i = 0; i < count; i++) {
		if (readings[i].value > 0) {
			vec_push(&values, readings[i].value);
			unit = fmax(unit, readings[i].unit);
		}
	}
	vec_sort(&values, compare_double);
	*ret = (struct instability){0};
	double border = split_in_two(values.items, values.count, ret->levels, &variance);
	/* One bell curve splits into halves 2.7 deviations apart, and by chance more if it is
	 * small. */
	double deviations =
		(ret->levels[1] - ret->levels[0]) / sqrt(fmax(variance, unit * ret->levels[1]));
	if (!(deviations >= 5 + 30 / (double)values.count) ||
	    !events_matter(ret->levels[0], ret->levels[1], &least))
		return false;
	for (size_t i = 0, previous = count; i < count; i++) {
		if (!(readings[i].value > 0))
			continue;
		if (previous < count &&
		    (readings[i].value > border) != (readings[previous].value > border)) {
			ret->first = ret->flips++ ? ret->first : i;
			ret->last = i;
		}
		previous = i;
	}
	return ret->flips >= FEWEST_FLIPS &&
	       ret->last - ret->first <= LONGEST_MEAN_STAY * (ret->flips - 1);
}

struct mean {
	double sum, weight;
};

static void mean_add(struct mean *mean, const struct reading *reading, double weight)
{
	if (!isnan(reading->value)) {
		mean->sum += reading->value * weight;
		mean->weight += weight;
	}
}

static double mean_of(struct mean mean)
{
	return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}

/* Sets the levels of a change, from the runs from `start` on before it and up to `end` after it. */
static void measure(const struct series_point *points, const struct reading *events, size_t start,
		    size_t end, struct change_point *change)
{
	struct mean level[2] = {0}, cycles[2] = {0};
	for (size_t i = start; i < end; i++) {
		bool is_after = i >= change->index;
		if (!is_after && i > change->from)
			continue;
		mean_add(&level[is_after], &events[i], events[i].repeats);
		if (points[i].basis == points[change->index].basis)
			mean_add(&cycles[is_after], &points[i].cycles, points[i].cycles.repeats);
	}
	bool timed = cycles[0].weight > 0 && cycles[1].weight > 0;
	for (size_t side = 0; side < 2; side++) {
		if (change->shape == CHANGE_STEP)
			change->events[side] = mean_of(level[side]);
		change->cycles[side] = timed ? mean_of(cycles[side]) : NAN;
	}
}

/* A level reaches to the next change. Within a drift, it is that of the two nearest runs. */
static void measure_between(const struct series_point *points, const struct reading *events,
			    size_t count, struct change_point *changes, size_t found, size_t which)
{
	struct change_point *change = &changes[which];
	size_t start = 0, end = count;
	for (const struct change_point *other = changes; other < changes + found; other++) {
		if (other != change && other->from < change->from)
			start = MAX(start, MIN(other->index,
					       change->from - (other->index > change->from)));
		if (other->index > change->index)
			end = MIN(end, MAX(other->from + 1,
					   change->index + 1 + (other->from < change->index)));
	}
	measure(points, events, start, end, change);
}

static enum verdict_kind classify(const struct change_point *change, bool events_step,
				  bool cycles_step, bool counts_cycles)
{
	const double *events = change->events, *cycles = change->cycles;
	if (!events_step && !isnan(cycles[0]))
		return cycles[1] > cycles[0] ? VERDICT_SLOWER : VERDICT_FASTER;
	bool grew = events[1] > events[0];
	enum verdict_kind unexplained = grew ? VERDICT_HOTTER : VERDICT_COLDER;
	if (isnan(cycles[0]) || !(events[0] > 0 && events[1] > 0))
		return unexplained;
	double part = log(cycles[1] / cycles[0]) / log(events[1] / events[0]);
	if (part >= 0.5)
		return !cycles_step && !counts_cycles ? unexplained
		       : grew			      ? VERDICT_SLOWER
						      : VERDICT_FASTER;
	return !counts_cycles ? unexplained : grew ? VERDICT_MORE_OFTEN : VERDICT_LESS_OFTEN;
}

size_t change_points_among(const struct series_point *points, size_t count, size_t series_count,
			   struct change_point *ret)
{
	AUTO_FREE bool *cycle_steps = xcalloc(count, sizeof *cycle_steps);
	AUTO_FREE bool *event_steps = xcalloc(count, sizeof *event_steps);
	AUTO_FREE struct reading *events = xcalloc(count, sizeof *events);
	AUTO_FREE drift_vec drifts = {0};
	double least = list_events(points, count, events);
	find_cycle_steps(points, count, (double)series_count, cycle_steps);
	steps_find(events, count,
		   &(struct step_rules){events_matter, &least, cycle_steps, (double)series_count,
					&drifts, least},
		   event_steps);
	struct instability flips;
	if (!instability_find(points, count, &flips))
		flips = (struct instability){0};

	size_t found = 0;
	for (size_t i = 1, previous = 0; i < count; i++) {
		previous = isnan(points[i - 1].events.value) ? previous : i - 1;
		const struct drift *ending = NULL;
		vec_for_each(drift, &drifts) {
			cycle_steps[i] &= event_steps[i] || i <= drift->from || i > drift->to;
			ending = drift->to == i ? drift : ending;
		}
		if (i >= flips.first && i <= flips.last)
			continue;
		if (ending)
			ret[found++] =
				(struct change_point){CHANGE_DRIFT, ending->from, i,
						      .events = {ending->before, ending->after}};
		if ((cycle_steps[i] || event_steps[i]) && found < i)
			ret[found++] = (struct change_point){CHANGE_STEP, previous, .index = i};
	}
	for (size_t i = 0; i < found; i++) {
		measure_between(points, events, count, ret, found, i);
		size_t index = ret[i].index;
		bool is_drift = ret[i].shape == CHANGE_DRIFT;
		ret[i].kind = classify(&ret[i], is_drift || event_steps[index],
				       is_drift || cycle_steps[index], points[index].counts_cycles);
	}
	return found;
}

const char *change_shape_name(enum change_shape shape)
{
	return shape == CHANGE_DRIFT ? "drift" : "step";
}
