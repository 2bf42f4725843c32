/* Finds the factor that makes two runs comparable, and says how their recordings differ. */
#include "query/stats/scaling.h"

#include <math.h>

#include "base/text.h"
#include "query/stats/statistics.h"
#include "query/view/event.h"

enum { LEAST_IN_EACH = 10 }; /* samples, for a row to count as in every recording */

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
	return has_enough(row->before) && has_enough(row->after);
}

size_t scaling_anchor_count(const struct verdict_table *table)
{
	size_t count = 0;
	for (size_t i = 0; i < table->count; i++)
		count += is_anchor(&table->rows[i]);
	return count;
}

struct census {
	size_t anchors;
	double hits_before, hits_after; /* of the rows with enough samples on that side */
	bool has_witness;		/* something but the anchors' events shows what changed */
};

static struct census take_census(const struct verdict_table *table, const double *slowdowns)
{
	struct census census = {0};
	for (size_t i = 0; i < table->count; i++) {
		const struct verdict_input *row = &table->rows[i];
		census.hits_before += has_enough(row->before) ? row->before->hits : 0;
		census.hits_after += has_enough(row->after) ? row->after->hits : 0;
		if (is_anchor(row)) {
			census.anchors++;
			census.has_witness |= slowdowns[i] != 1;
		} else if (has_enough(row->before) || has_enough(row->after)) {
			census.has_witness |= !row->before || !row->after || row->edited;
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
	       fmin(census->hits_before, census->hits_after) >= 50;
}

struct median {
	double log_factor, error;
	size_t rows;
};

static struct median median_ratio(const struct verdict_table *table, const double *slowdowns,
				  bool with_edited)
{
	double recordings =
		(double)table->after->recording_count / (double)table->before->recording_count;
	AUTO_FREE VEC(double) logs = {0};
	double sharpness = 0;
	for (size_t i = 0; i < table->count; i++) {
		const struct verdict_input *row = &table->rows[i];
		if (!is_anchor(row) || (row->edited && !with_edited))
			continue;
		/* A row that got slower still tells how much work was done, by its executions. */
		vec_push(&logs,
			 log(row->before->events / row->after->events * recordings * slowdowns[i]));
		sharpness += 1 / sqrt(1 / row->before->samples + 1 / row->after->samples);
	}
	if (!logs.count)
		return (struct median){.log_factor = INFINITY};
	double inefficiency = logs.count > 2 ? M_PI_2 : 1;
	return (struct median){scaling_median(logs.items, logs.count),
			       sqrt(inefficiency * (double)logs.count) / sharpness, logs.count};
}

/* Leaves `*scaling` alone if too few rows allow a median. */
static void find_median(const struct verdict_table *table, struct scaling *scaling)
{
	AUTO_FREE double *slowdowns = xcalloc(table->count, sizeof *slowdowns);
	verdicts_slowdowns(table, slowdowns);
	struct census census = take_census(table, slowdowns);
	if (!allows_median(&census))
		return;
	struct median median = median_ratio(table, slowdowns, false);
	if (median.rows < ENOUGH_ANCHORS) {
		/* The few rows left may be just those that an edit made run more often. */
		struct median of_all = median_ratio(table, slowdowns, true);
		if (fabs(of_all.log_factor) < fabs(median.log_factor))
			median = of_all;
	}
	scaling->factor = exp(median.log_factor);
	scaling->error = median.error;
	scaling->anchors = median.rows;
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
static bool find_two_processors(const struct view *before, const struct view *after,
				const char **names)
{
	names[0] = other_processor(before, NULL);
	if (!names[0])
		names[0] = other_processor(after, NULL);
	names[1] = other_processor(after, names[0]);
	if (!names[1])
		names[1] = other_processor(before, names[0]);
	return names[1] != NULL;
}

bool same_processor(const struct view *before, const struct view *after)
{
	const char *names[2];
	return !find_two_processors(before, after, names);
}

static const char *describe_rate(struct arena *arena, const struct event_profile *recording)
{
	if (recording->frequency)
		return arena_printf(arena, "%ju Hz", (uintmax_t)recording->frequency);
	return arena_printf(arena, "period %ju", (uintmax_t)recording->period);
}

static const char *describe_factor(const struct verdict_table *table, const struct scaling *scaling,
				   enum scale_mode wanted, struct arena *arena)
{
	if (scaling->mode == SCALE_NONE)
		return "Scale: none; events per recording are compared as they are.";
	const char *how = "equal totals";
	if (scaling->mode == SCALE_MEDIAN)
		how = arena_printf(arena, "the median ratio of %zu row%s", scaling->anchors,
				   scaling->anchors == 1 ? "" : "s");
	else if (wanted == SCALE_MEDIAN)
		how = "equal totals, as too few rows have the samples for a median";
	return arena_printf(arena, "Scale: %s x %.4g (%s).", table->after->run->tag,
			    scaling->factor, how);
}

static const char *describe_noise(const struct verdict_table *table, const struct scaling *scaling,
				  struct arena *arena)
{
	if (!scaling->has_repeats)
		return "With one recording a side, verdicts cover sampling noise alone; add "
		       "repeats with `hsdb ingest --append`.";
	return arena_printf(arena, "Verdicts cover the variance between repeats (%zu and %zu).",
			    table->before->recording_count, table->after->recording_count);
}

static void write_notes(const struct verdict_table *table, enum scale_mode wanted,
			struct arena *arena, struct scaling *scaling)
{
	const struct view *before = table->before, *after = table->after;
	AUTO_FREE VEC(const char *) notes = {0};
	vec_push(&notes, describe_factor(table, scaling, wanted, arena));
	vec_push(&notes, describe_noise(table, scaling, arena));
	const struct event_profile *first = before->recordings[0], *second = after->recordings[0];
	if (!events_compare(before->event, after->event))
		vec_push(&notes,
			 arena_printf(arena,
				      "The events differ (%s and %s), so the runs are scaled, "
				      "and a change may be the event's.",
				      before->event, after->event));
	else if (first->period != second->period || first->frequency != second->frequency)
		vec_push(&notes,
			 arena_printf(arena,
				      "The sampling periods differ (%s and %s); samples are "
				      "scaled by their periods.",
				      describe_rate(arena, first), describe_rate(arena, second)));
	const char *names[2];
	if (find_two_processors(before, after, names))
		vec_push(&notes,
			 arena_printf(arena,
				      "The processors differ (%s and %s), so cycles are not "
				      "tested, and a change may be the processor's.",
				      names[0], names[1]));
	scaling->notes = ARENA_COPY_VEC(arena, &notes);
	scaling->note_count = notes.count;
}

/* A row that only some inputs run says nothing of how long the recordings are. */
static bool is_in_every_recording(const struct view *view, const struct amount *amount)
{
	if (!amount || !amount->repeats ||
	    amount->samples < ANCHOR_SAMPLES * (double)view->recording_count)
		return false;
	for (size_t i = 0; i < view->recording_count; i++)
		if (amount->repeats[i].events < LEAST_IN_EACH * mean_period(view->recordings[i]))
			return false;
	return true;
}

typedef VEC(const struct amount *) amount_vec;

/* The median part that one recording has in the rows, or 0 if there are too few. */
static double median_part(const amount_vec *rows, size_t recording)
{
	AUTO_FREE VEC(double) parts = {0};
	vec_for_each(row, rows)
		vec_push(&parts, (*row)->repeats[recording].events / (*row)->events);
	return parts.count >= ENOUGH_ANCHORS ? median_of(parts.items, parts.count) : 0;
}

static const double *find_sizes(const struct verdict_table *table, bool is_after,
				enum scale_mode mode, struct arena *arena)
{
	const struct view *view = is_after ? table->after : table->before;
	size_t count = view->recording_count;
	AUTO_FREE amount_vec rows = {0};
	for (size_t i = 0; i < table->count && mode == SCALE_MEDIAN && count > 1; i++) {
		const struct amount *amount =
			is_after ? table->rows[i].after : table->rows[i].before;
		if (is_in_every_recording(view, amount))
			vec_push(&rows, amount);
	}
	double *sizes = ARENA_NEW(arena, double, count);
	double sum = 0;
	for (size_t i = 0; i < count; i++) {
		sizes[i] = mode == SCALE_NONE || count == 1 ? 1 : median_part(&rows, i);
		if (sizes[i] == 0)
			sizes[i] = fmax((double)view->recordings[i]->events, 1) /
				   fmax((double)view->events, 1);
		sum += sizes[i];
	}
	for (size_t i = 0; i < count; i++)
		sizes[i] *= (double)count / sum;
	return sizes;
}

bool scaling_needs_rows(const struct view *before, const struct view *after, enum scale_mode mode)
{
	return mode == SCALE_MEDIAN ||
	       (mode == SCALE_NONE && !events_compare(before->event, after->event));
}

struct scaling scaling_find(const struct verdict_table *table, enum scale_mode mode,
			    struct arena *arena)
{
	const struct view *before = table->before, *after = table->after;
	bool has_events = before->events && after->events;
	double ratio = has_events ? events_per_recording(before) / events_per_recording(after) : 1;
	if (scaling_needs_rows(before, after, mode))
		mode = SCALE_MEDIAN;
	struct scaling scaling = {
		.mode = mode,
		.factor = 1,
		.total_change = NAN,
		.has_repeats = before->recording_count > 1 || after->recording_count > 1,
	};
	if (has_events && events_compare(before->event, after->event))
		scaling.total_change =
			100 * (events_per_recording(after) / events_per_recording(before) - 1);
	if (mode == SCALE_MEDIAN)
		find_median(table, &scaling);
	if (mode != SCALE_NONE && !scaling.anchors) {
		scaling.mode = SCALE_TOTAL;
		scaling.factor = ratio;
	}
	scaling.sizes_before = find_sizes(table, false, scaling.mode, arena);
	scaling.sizes_after = find_sizes(table, true, scaling.mode, arena);
	write_notes(table, mode, arena, &scaling);
	return scaling;
}

double total_change_margin(const struct view *before, const struct view *after)
{
	const struct view *const views[] = {before, after};
	double squares = 0, freedom = 0, dilution = 0, sampling = 0;
	for (size_t run = 0; run < ARRAY_COUNT(views); run++) {
		const struct view *view = views[run];
		for (size_t i = 0; i < view->recording_count; i++)
			squares += pow((double)view->recordings[i]->events /
						       events_per_recording(view) -
					       1,
				       2);
		freedom += (double)view->recording_count - 1;
		dilution += 1 / (double)view->recording_count;
		sampling += 1 / fmax((double)view->samples, 1);
	}
	double margin = student_margin(INFINITY) * sqrt(sampling);
	if (freedom > 0)
		margin = fmax(margin, student_margin(freedom) * sqrt(squares / freedom * dilution));
	return 100 * margin * events_per_recording(after) / events_per_recording(before);
}
