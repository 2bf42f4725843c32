/*
 * Puts the runs of a history on one scale. No run is scaled just by its predecessor, because the
 * errors would add up over a thousand runs, and look like a trend.
 */
#include "query/history/scale.h"

#include <math.h>

#include "base/hash.h"
#include "query/compare/row_sides.h"
#include "query/stats/scaling.h"

enum {
	MANY_FUNCTIONS = 8, /* well-sampled ones: enough for their median to ignore a regression */
	SMALL_RUN = 2000,   /* chains or sampled instructions: each run can be loaded and paired */
	STILL_ALIKE = 80,   /* percent of hits paired, for a run to be scaled by an early one */
};

/* A function in all the runs so far. */
struct level {
	double sum, count;	/* of its scaled events per recording, where it was well sampled */
	double samples, events; /* in the current run */
};

struct levels {
	struct map by_name;
	VEC(struct level) all;
	VEC(uint32_t) current; /* the well-sampled ones of the current run */
	function_total_vec totals;
};

static void levels_free(struct levels *levels)
{
	map_free(&levels->by_name);
	vec_free(&levels->all);
	vec_free(&levels->current);
	vec_free(&levels->totals);
}

static double per_recording(const struct source_run *run, double events)
{
	return events / (double)run->series.recording_count;
}

static struct error *read_levels(const struct run_source *source, const struct source_run *run,
				 struct levels *levels)
{
	vec_for_each(level, &levels->all)
		level->samples = level->events = 0;
	for (size_t i = 0; i < run->series.recording_count; i++) {
		TRY(source_function_totals(source, run->refs[i], &levels->totals));
		vec_for_each(total, &levels->totals) {
			uint64_t name = total->name_hash;
			if (!name)
				name = hash_text(run->refs[i].header->modules[total->module].name);
			uint32_t at =
				map_get_or_put(&levels->by_name, name, (uint32_t)levels->all.count);
			vec_extend_to(&levels->all, (size_t)at + 1);
			levels->all.items[at].samples += (double)total->samples;
			levels->all.items[at].events += (double)total->events;
		}
	}
	levels->current.count = 0;
	for (uint32_t i = 0; i < levels->all.count; i++)
		if (levels->all.items[i].samples >= ANCHOR_SAMPLES &&
		    levels->all.items[i].events > 0)
			vec_push(&levels->current, i);
	return NULL;
}

/*
 * Scales the current run by the median ratio of its functions to their levels, if enough have one.
 */
static void scale_by_levels(struct source_run *run, struct levels *levels)
{
	AUTO_FREE VEC(double) logs = {0};
	double sharpness = 0;
	vec_for_each(index, &levels->current) {
		const struct level *level = &levels->all.items[*index];
		if (level->count > 0) {
			vec_push(&logs, log(level->sum / level->count /
					    per_recording(run, level->events)));
			sharpness += sqrt(level->samples);
		}
	}
	struct scaling *scaling = &run->series.scaling;
	if (logs.count >= ENOUGH_ANCHORS) {
		scaling->mode = SCALE_MEDIAN;
		scaling->factor = exp(scaling_median(logs.items, logs.count));
		scaling->error = sqrt(M_PI_2 * (double)logs.count) / sharpness;
	}
	vec_for_each(index, &levels->current) {
		struct level *level = &levels->all.items[*index];
		level->sum += scaling->factor * per_recording(run, level->events);
		level->count++;
	}
}

/* Scales a run by the paired rows of `base`, as a diff would. */
static struct error *scale_by_pairing(struct run_source *source, size_t base, size_t index,
				      struct warnings *warnings, bool *alike)
{
	const struct view *old, *new;
	TRY(source_view(source, base, &old));
	TRY(source_view(source, index, &new));
	CLEANUP(run_pair_destroyp) struct run_pair *pair = NULL;
	TRY(run_pair_create(old, new, NULL, SCALE_MEDIAN, warnings, &pair));
	CLEANUP(arena_free) struct arena arena = {0};
	bool chains = old->chain_count && new->chain_count;
	struct row_sides sides =
		row_sides_of(pair, chains ? SUBJECT_CHAINS : SUBJECT_FUNCTIONS, &arena);
	double paired = 0;
	for (size_t i = 0; i < sides.pairs->count; i++)
		if (sides.pairs->rows[i].status <= PAIR_CHANGED)
			paired += sides.members[SIDE_OLD][i].amount.hits;
	*alike = paired >= STILL_ALIKE && sides.table.scaling->mode == SCALE_MEDIAN;
	source->runs[index].series.scaling = (struct scaling){
		.mode = sides.table.scaling->mode,
		.factor = source->runs[base].series.scaling.factor * sides.table.scaling->factor,
		.error = sides.table.scaling->error,
	};
	return NULL;
}

static bool is_small(const struct source_run *run)
{
	const struct event_profile *recording = run->series.recordings[0];
	return recording->chain_count <= SMALL_RUN && recording->spot_count <= SMALL_RUN;
}

struct progress {
	size_t base, previous; /* runs that are scaled already */
	struct levels levels;
};

static void progress_free(struct progress *progress)
{
	levels_free(&progress->levels);
}

/* A small program may be all in one function, so that only its chains can show what stayed put. */
static struct error *scale_by_median(struct run_source *source, size_t index,
				     struct progress *progress, struct warnings *warnings)
{
	struct source_run *run = &source->runs[index];
	TRY(read_levels(source, run, &progress->levels));
	if (index == progress->previous || progress->levels.current.count >= MANY_FUNCTIONS ||
	    !is_small(run) || !is_small(&source->runs[progress->previous])) {
		scale_by_levels(run, &progress->levels);
		progress->base = index;
		return NULL;
	}
	bool alike = false;
	TRY(scale_by_pairing(source, progress->base, index, warnings, &alike));
	if (alike || progress->base == progress->previous)
		return NULL;
	progress->base = progress->previous;
	return scale_by_pairing(source, progress->base, index, warnings, &alike);
}

struct error *scale_runs(struct run_source *source, enum scale_mode mode, struct warnings *warnings)
{
	CLEANUP(progress_free) struct progress progress = {.previous = SIZE_MAX};
	for (size_t index = source->request->first; index <= source->request->last; index++) {
		struct source_run *run = &source->runs[index];
		if (!run->event)
			continue;
		run->series.scaling = (struct scaling){.mode = mode, .factor = 1};
		if (progress.previous == SIZE_MAX) {
			progress.previous = index;
		} else if (mode != SCALE_NONE) {
			const struct source_run *previous = &source->runs[progress.previous];
			run->series.scaling.mode = SCALE_TOTAL;
			run->series.scaling.factor = previous->series.scaling.factor *
						     per_recording(previous, previous->events) /
						     per_recording(run, run->events);
		}
		if (mode == SCALE_MEDIAN)
			TRY(scale_by_median(source, index, &progress, warnings));
		progress.previous = index;
	}
	return NULL;
}
