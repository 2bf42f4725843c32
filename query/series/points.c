/* What a track amounts to in each run of a series. */
#include "query/series/points.h"

#include <math.h>

#include "base/hash.h"
#include "query/stats/scaling.h"

struct weighed_key {
	struct track_key key;
	double events;
};

static int compare_weights(const void *left, const void *right)
{
	const struct weighed_key *a = left, *b = right;
	return a->events != b->events ? COMPARE(b->events, a->events)
				      : COMPARE(a->key.key, b->key.key);
}

/* `totals` is NULL for chains. */
static struct error *read_point(const struct series *series, size_t run,
				const struct run_totals *totals, const struct track_key *keys,
				size_t count, struct arena *arena, struct track_point *point)
{
	const struct view *view = series->runs[run].view;
	struct repeat *repeats = ARENA_NEW(arena, struct repeat, view->recording_count);
	struct amount *amount = &point->amount;
	AUTO_FREE VEC(struct weighed_key) present = {0};
	for (size_t i = 0; i < count; i++) {
		const struct amount *function =
			totals ? run_totals_find(totals, keys[i].key) : NULL;
		struct chain_total total = {0};
		if (!totals)
			TRY(run_set_chain(series->set, run, keys[i].key, repeats, &total));
		for (size_t j = 0; function && j < view->recording_count; j++)
			repeats[j].events += function->repeats[j].events;
		if (function || total.count || total.events > 0)
			vec_push(&present, (struct weighed_key){keys[i], function ? function->events
										  : total.events});
		amount->samples += function ? function->samples : 0;
		amount->count += total.count;
	}
	for (size_t i = 0; i < view->recording_count; i++) {
		amount->events += repeats[i].events;
		amount->samples +=
			totals ? 0 : repeats[i].events / mean_period(view->recordings[i]);
		timing_add(&amount->cycles, &repeats[i].cycles);
	}
	amount->hits = 100 * amount->events / fmax((double)view->events, 1);
	amount->repeats = repeats;
	vec_sort(&present, compare_weights);
	struct track_key *sorted = ARENA_NEW(arena, struct track_key, present.count);
	vec_for_each(each, &present)
		sorted[point->key_count++] = each->key;
	point->keys = sorted;
	return NULL;
}

/* Each line once. */
struct edit_set {
	VEC(struct edited_line) list;
	struct map keys;
};

static void edit_set_free(struct edit_set *edits)
{
	vec_free(&edits->list);
	map_free(&edits->keys);
}

static void add_edits(const struct track_step *step, bool backward, struct edit_set *edits)
{
	for (size_t i = 0; i < step->edit_count; i++) {
		struct edited_line edit = step->edits[i];
		if (backward)
			edit.side = edit.side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
		uint64_t key =
			hash_mix(hash_text(edit.file), (uint64_t)edit.side << 32 | edit.line);
		if (map_add_key(&edits->keys, key))
			vec_push(&edits->list, edit);
	}
}

/* Gives each point the steps of the links that were crossed since the one before it. */
static void set_statuses(const struct series *series, const struct tracks *tracks, uint32_t track,
			 struct arena *arena, struct track_point *points)
{
	CLEANUP(edit_set_free) struct edit_set edits = {0};
	enum pair_status status = PAIR_SAME;
	const struct track_point *previous = NULL;
	uint32_t build = NO_INDEX;
	for (size_t run = 0; run < series->run_count; run++) {
		if (!series->runs[run].view)
			continue;
		uint32_t next = series->runs[run].build;
		uint32_t link = previous ? series_find_link(series, build, next) : NO_INDEX;
		size_t count = 0;
		const struct track_step *steps =
			link == NO_INDEX ? NULL : tracks_steps(tracks, track, link, &count);
		for (size_t i = 0; i < count; i++) {
			status = MAX(status, steps[i].status);
			add_edits(&steps[i], next < build, &edits);
		}
		build = next;
		struct track_point *point = &points[run];
		if (!point->key_count)
			continue;
		size_t there = 0;
		const struct track_key *keys = tracks_keys(tracks, track, run, &there);
		bool keeps_id = !previous || series->subject != SUBJECT_CHAINS;
		for (size_t i = 0; i < there && !keeps_id; i++)
			keeps_id = keys[i].key == previous->keys[0].key;
		point->status = MAX(status, keeps_id ? PAIR_SAME : PAIR_MOVED);
		point->edits = ARENA_COPY_VEC(arena, &edits.list);
		point->edit_count = edits.list.count;
		edit_set_free(&edits);
		status = PAIR_SAME;
		previous = point;
	}
}

struct error *track_points_read(const struct series *series, const struct tracks *tracks,
				const uint32_t *wanted, size_t count, struct arena *arena,
				struct track_point **ret)
{
	struct track_point *points = *ret =
		ARENA_NEW(arena, struct track_point, count * series->run_count);
	bool of_functions = series->subject == SUBJECT_FUNCTIONS;
	for (size_t run = 0; run < series->run_count; run++) {
		const struct view *view = series->runs[run].view;
		CLEANUP(run_totals_free) struct run_totals totals = {0};
		if (view && of_functions)
			TRY(run_totals_read(run_set_store(series->set, run), view, &totals));
		for (size_t i = 0; view && i < count; i++) {
			size_t key_count;
			const struct track_key *keys =
				tracks_keys(tracks, wanted[i], run, &key_count);
			TRY(read_point(series, run, of_functions ? &totals : NULL, keys, key_count,
				       arena, &points[i * series->run_count + run]));
		}
	}
	for (size_t i = 0; i < count; i++)
		set_statuses(series, tracks, wanted[i], arena, &points[i * series->run_count]);
	return NULL;
}

void amount_spread(const struct view *view, const struct amount *amount, double *lowest,
		   double *highest)
{
	*lowest = INFINITY;
	*highest = 0;
	for (size_t i = 0; i < view->recording_count; i++) {
		double hits = 100 * amount->repeats[i].events /
			      fmax((double)view->recordings[i]->events, 1);
		*lowest = fmin(*lowest, hits);
		*highest = fmax(*highest, hits);
	}
}

void track_readings(const struct series *series, const struct track_point *points, size_t first,
		    size_t count, struct series_point *ret)
{
	for (size_t i = 0; i < count; i++) {
		const struct series_run *run = &series->runs[first + i];
		const struct track_point *point = &points[first + i];
		ret[i] = series_point_of(run->view, &run->scaling, point->amount.repeats,
					 point->key_count);
	}
}

size_t track_changes(const struct series *series, const struct track_point *points, size_t first,
		     size_t count, struct change_point *ret)
{
	AUTO_FREE struct series_point *readings = xcalloc(count, sizeof *readings);
	track_readings(series, points, first, count, readings);
	return change_points_find(readings, count, ret);
}
