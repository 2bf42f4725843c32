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
		.basis = hash_mix(processors, pieces),
	};
}

static bool cycles_matter(double before, double after, const void *context)
{
	(void)context;
	return cycles_change_matters(before, after);
}

static void find_cycle_steps(const struct series_point *points, size_t count, bool *starts)
{
	AUTO_FREE struct reading *readings = xcalloc(count, sizeof *readings);
	CLEANUP(map_free) struct map done = {0};
	for (uint32_t first = 0; first < count; first++) {
		if (isnan(points[first].cycles.value) ||
		    map_get_or_put(&done, points[first].basis, first) != first)
			continue;
		for (size_t i = 0; i < count; i++) {
			readings[i] = points[i].cycles;
			if (points[i].basis != points[first].basis)
				readings[i].value = NAN;
		}
		steps_find(readings, count, &(struct step_rules){.matters = cycles_matter}, starts);
	}
}

static bool events_matter(double before, double after, const void *least)
{
	return fabs(after - before) >= *(const double *)least * fmin(before, after);
}

/* Also fills in `readings`, in which gaps are unknown. */
static void find_event_steps(const struct series_point *points, size_t count,
			     const bool *cycle_steps, struct reading *readings, bool *starts)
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
	double least = hits > 20 ? fmax(1 / hits, 0.02) : 0.05;
	steps_find(readings, count, &(struct step_rules){events_matter, &least, cycle_steps},
		   starts);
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

/* The change at `index`, between the stretches from `start` and up to `end`. */
static struct change_point measure(const struct series_point *points, const struct reading *events,
				   size_t start, size_t index, size_t end)
{
	struct mean level[2] = {0}, cycles[2] = {0};
	for (size_t i = start; i < end; i++) {
		mean_add(&level[i >= index], &events[i], events[i].repeats);
		if (points[i].basis == points[index].basis)
			mean_add(&cycles[i >= index], &points[i].cycles, points[i].cycles.repeats);
	}
	bool timed = cycles[0].weight > 0 && cycles[1].weight > 0;
	return (struct change_point){
		.index = index,
		.events = {mean_of(level[0]), mean_of(level[1])},
		.cycles = {timed ? mean_of(cycles[0]) : NAN, timed ? mean_of(cycles[1]) : NAN},
	};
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

size_t change_points_find(const struct series_point *points, size_t count, struct change_point *ret)
{
	AUTO_FREE bool *cycle_steps = xcalloc(count, sizeof *cycle_steps);
	AUTO_FREE bool *event_steps = xcalloc(count, sizeof *event_steps);
	AUTO_FREE struct reading *events = xcalloc(count, sizeof *events);
	find_cycle_steps(points, count, cycle_steps);
	find_event_steps(points, count, cycle_steps, events, event_steps);
	size_t found = 0;
	for (size_t i = 0; i < count; i++)
		if (cycle_steps[i] || event_steps[i])
			ret[found++].index = i;
	for (size_t i = 0; i < found; i++) {
		size_t index = ret[i].index;
		ret[i] = measure(points, events, i ? ret[i - 1].index : 0, index,
				 i + 1 < found ? ret[i + 1].index : count);
		ret[i].kind = classify(&ret[i], event_steps[index], cycle_steps[index],
				       points[index].counts_cycles);
	}
	return found;
}
