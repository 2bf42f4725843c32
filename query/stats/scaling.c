/* Finds the factor that makes two runs comparable, and says how their recordings differ. */
#include "query/stats/scaling.h"

#include <math.h>

#include "base/text.h"
#include "query/stats/statistics.h"
#include "query/view/event.h"

const char *scale_mode_name(enum scale_mode mode)
{
	static const char *const names[] = {"median", "total", "none"};
	return names[mode];
}

double scaling_median(double *logs, size_t count)
{
	sort_array(logs, count, sizeof *logs, compare_double);
	double low = logs[(count - 1) / 2], high = logs[count / 2];
	return fabs(low) < fabs(high) ? low : high;
}

double mean_period(const struct event_profile *recording)
{
	return fmax((double)recording->events, 1) / fmax((double)recording->samples, 1);
}

static double events_per_recording(const struct view *view)
{
	return (double)view->events / (double)view->recording_count;
}

static bool has_enough(const struct amount *amount)
{
	return amount && amount->samples >= ANCHOR_SAMPLES && amount->events > 0;
}

static bool is_anchor(const struct verdict_input *row)
{
	return has_enough(row->old) && has_enough(row->new);
}

struct census {
	size_t anchors;
	double old_hits, new_hits; /* of the rows with enough samples on that side */
	bool has_witness;	   /* something but the anchors' events shows what changed */
};

static struct census take_census(const struct verdict_table *table, const double *slowdowns)
{
	struct census census = {0};
	for (size_t i = 0; i < table->count; i++) {
		const struct verdict_input *row = &table->rows[i];
		census.old_hits += has_enough(row->old) ? row->old->hits : 0;
		census.new_hits += has_enough(row->new) ? row->new->hits : 0;
		if (is_anchor(row)) {
			census.anchors++;
			census.has_witness |= slowdowns[i] != 1;
		} else if (has_enough(row->old) || has_enough(row->new)) {
			census.has_witness |= !row->old || !row->new || row->edited;
		}
	}
	return census;
}

/* A small program has few rows however long it runs, and equal totals would blame them all. */
static bool allows_median(const struct census *census)
{
	if (census->anchors >= ENOUGH_ANCHORS)
		return true;
	return census->anchors >= (census->has_witness ? 1 : 2) &&
	       fmin(census->old_hits, census->new_hits) >= 50;
}

struct median {
	double log_factor, error;
	size_t rows;
};

static struct median median_ratio(const struct verdict_table *table, const double *slowdowns,
				  bool with_edited)
{
	double recordings =
		(double)table->new->recording_count / (double)table->old->recording_count;
	AUTO_FREE VEC(double) logs = {0};
	double sharpness = 0;
	for (size_t i = 0; i < table->count; i++) {
		const struct verdict_input *row = &table->rows[i];
		if (!is_anchor(row) || (row->edited && !with_edited))
			continue;
		/* A row that got slower still tells how much work was done, by its executions. */
		vec_push(&logs, log(row->old->events / row->new->events *recordings *slowdowns[i]));
		sharpness += 1 / sqrt(1 / row->old->samples + 1 / row->new->samples);
	}
	if (!logs.count)
		return (struct median){.log_factor = INFINITY};
	double inefficiency = logs.count > 2 ? M_PI_2 : 1;
	return (struct median){scaling_median(logs.items, logs.count),
			       sqrt(inefficiency * (double)logs.count) / sharpness, logs.count};
}

/* Returns how many rows had a say: 0 if too few allow a median. */
static size_t find_median(const struct verdict_table *table, const double *slowdowns)
{
	struct census census = take_census(table, slowdowns);
	if (!allows_median(&census))
		return 0;
	struct median median = median_ratio(table, slowdowns, false);
	if (median.rows < ENOUGH_ANCHORS) {
		/* The few rows left may be just those that an edit made run more often. */
		struct median of_all = median_ratio(table, slowdowns, true);
		if (fabs(of_all.log_factor) < fabs(median.log_factor))
			median = of_all;
	}
	table->scaling->factor = exp(median.log_factor);
	table->scaling->error = median.error;
	return median.rows;
}

/* The first processor named by the view's recordings that is not `known`, or NULL. */
static const char *other_processor(const struct view *view, const char *known)
{
	for (size_t i = 0; i < view->recording_count; i++) {
		const char *name = view->profiles[i]->processor;
		if (name && *name && !text_equal(name, known))
			return name;
	}
	return NULL;
}

/* Sets two different names, if there are any. */
static bool find_two_processors(const struct view *old, const struct view *new, const char **names)
{
	names[0] = other_processor(old, NULL);
	if (!names[0])
		names[0] = other_processor(new, NULL);
	names[1] = other_processor(new, names[0]);
	if (!names[1])
		names[1] = other_processor(old, names[0]);
	return names[1] != NULL;
}

bool same_processor(const struct view *old, const struct view *new)
{
	const char *names[2];
	return !find_two_processors(old, new, names);
}

static const char *describe_rate(struct arena *arena, const struct event_profile *recording)
{
	if (recording->frequency)
		return arena_printf(arena, "%ju Hz", (uintmax_t)recording->frequency);
	return arena_printf(arena, "period %ju", (uintmax_t)recording->period);
}

static const char *describe_factor(const struct verdict_table *table, enum scale_mode wanted,
				   struct arena *arena)
{
	const struct scaling *scaling = table->scaling;
	if (scaling->mode == SCALE_NONE)
		return "Scale: none; events per recording are compared as they are.";
	const char *how = "equal totals";
	if (scaling->mode == SCALE_MEDIAN)
		how = arena_printf(arena, "the median ratio of %zu row%s", scaling->anchors,
				   scaling->anchors == 1 ? "" : "s");
	else if (wanted == SCALE_MEDIAN)
		how = "equal totals, as too few rows have the samples for a median";
	return arena_printf(arena, "Scale: %s x %.4g (%s).", table->new->run->tag, scaling->factor,
			    how);
}

static const char *describe_noise(const struct verdict_table *table, struct arena *arena)
{
	if (!table->scaling->has_repeats)
		return "With one recording a side, verdicts cover sampling noise alone; add "
		       "repeats "
		       "with `hsdb ingest --append`.";
	return arena_printf(arena, "Verdicts cover the variance between repeats (%zu and %zu).",
			    table->old->recording_count, table->new->recording_count);
}

static void write_notes(const struct verdict_table *table, enum scale_mode wanted,
			struct arena *arena)
{
	const struct view *old = table->old, *new = table->new;
	AUTO_FREE VEC(const char *) notes = {0};
	vec_push(&notes, describe_factor(table, wanted, arena));
	vec_push(&notes, describe_noise(table, arena));
	const struct event_profile *before = old->recordings[0], *after = new->recordings[0];
	if (!events_compare(old->event, new->event))
		vec_push(&notes,
			 arena_printf(arena,
				      "The events differ (%s and %s), so the runs are scaled, "
				      "and a change may be the event's.",
				      old->event, new->event));
	else if (before->period != after->period || before->frequency != after->frequency)
		vec_push(&notes,
			 arena_printf(arena,
				      "The sampling periods differ (%s and %s); samples are "
				      "scaled by their periods.",
				      describe_rate(arena, before), describe_rate(arena, after)));
	const char *names[2];
	if (find_two_processors(old, new, names))
		vec_push(&notes,
			 arena_printf(arena,
				      "The processors differ (%s and %s), so cycles are not "
				      "tested, and a change may be the processor's.",
				      names[0], names[1]));
	table->scaling->notes = ARENA_COPY_VEC(arena, &notes);
	table->scaling->note_count = notes.count;
}

void scaling_find(const struct verdict_table *table, enum scale_mode mode, const double *slowdowns,
		  struct arena *arena)
{
	double before = events_per_recording(table->old), after = events_per_recording(table->new);
	bool same_event = events_compare(table->old->event, table->new->event);
	bool has_events = before > 0 && after > 0;
	if (mode == SCALE_NONE && !same_event)
		mode = SCALE_MEDIAN;
	struct scaling *scaling = table->scaling;
	*scaling = (struct scaling){
		.mode = mode,
		.factor = 1,
		.total_change = same_event && has_events ? 100 * (after / before - 1) : NAN,
		.has_repeats = table->old->recording_count > 1 || table->new->recording_count > 1,
	};
	scaling->anchors = mode == SCALE_MEDIAN ? find_median(table, slowdowns) : 0;
	if (mode != SCALE_NONE && !scaling->anchors) {
		scaling->mode = SCALE_TOTAL;
		scaling->factor = has_events ? before / after : 1;
	}
	write_notes(table, mode, arena);
}

/* The median part that one recording has in the well-sampled rows, or 0 if there are too few. */
static double median_part(const struct verdict_table *table, const struct view *view, bool is_new,
			  size_t recording)
{
	AUTO_FREE VEC(double) parts = {0};
	for (size_t i = 0; i < table->count; i++) {
		const struct amount *amount = is_new ? table->rows[i].new : table->rows[i].old;
		if (has_enough(amount) &&
		    amount->samples >= ANCHOR_SAMPLES * (double)view->recording_count)
			vec_push(&parts, amount->repeats[recording].events / amount->events);
	}
	return parts.count >= ENOUGH_ANCHORS ? median_of(parts.items, parts.count) : 0;
}

void scaling_sizes(const struct verdict_table *table, const struct view *view, bool is_new,
		   double *sizes)
{
	enum scale_mode mode = table->scaling->mode;
	size_t count = view->recording_count;
	double sum = 0;
	for (size_t i = 0; i < count; i++) {
		sizes[i] = mode == SCALE_NONE || count == 1 ? 1 : 0;
		if (sizes[i] == 0 && mode == SCALE_MEDIAN)
			sizes[i] = median_part(table, view, is_new, i);
		if (sizes[i] == 0)
			sizes[i] = fmax((double)view->recordings[i]->events, 1) /
				   fmax((double)view->events, 1);
		sum += sizes[i];
	}
	for (size_t i = 0; i < count; i++)
		sizes[i] *= (double)count / sum;
}
