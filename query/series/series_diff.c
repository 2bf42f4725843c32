/* A comparison of any number of runs against the first, whose rows are a series' tracks. */
#include "query/series/series_diff.h"

#include "query/series/tracks.h"

/* The set borrows the views' runs. */
static void release_set(struct run_set *set)
{
	run_set_forget_event(set);
	vec_free(&set->list.runs);
}

static struct error *find_rows(const struct view *const *views, size_t count, enum subject subject,
			       struct warnings *warnings, uint32_t **row_of, struct arena *arena)
{
	CLEANUP(release_set) struct run_set set = {.bare = xcalloc(count, sizeof(struct view *))};
	for (size_t run = 0; run < count; run++) {
		vec_push(&set.list.runs, (struct run *)views[run]->run);
		set.bare[run] = view_create_bare(views[run]->run, views[run]->event);
	}
	CLEANUP(series_destroyp) struct series *series = NULL;
	struct series_options options = {
		.subject = subject, .scale = SCALE_TOTAL, .unscaled = true};
	TRY(series_create(&set, options, warnings, &series));
	CLEANUP(tracks_destroyp) struct tracks *tracks = tracks_create(series);
	for (size_t run = 0; run < count; run++)
		for (uint32_t i = 0; i < subject_count(views[run], subject); i++)
			tracks_add(tracks, run,
				   (struct track_key){.key = subject_key(views[run], subject, i)},
				   NULL);
	TRY(tracks_follow(tracks));
	for (size_t run = 0; run < count; run++) {
		row_of[run] = ARENA_NEW(arena, uint32_t, subject_count(views[run], subject));
		for (uint32_t i = 0; i < subject_count(views[run], subject); i++)
			row_of[run][i] =
				tracks_find(tracks, run, subject_key(views[run], subject, i));
	}
	return NULL;
}

struct error *comparison_of_series(const struct view *const *views, size_t count,
				   const struct comparison_options *options,
				   struct warnings *warnings, struct comparison **ret)
{
	CLEANUP(arena_free) struct arena arena = {0};
	uint32_t **row_of = count > 2 ? ARENA_NEW(&arena, uint32_t *, count) : NULL;
	if (row_of)
		TRY(find_rows(views, count, options->subject, warnings, row_of, &arena));
	return comparison_create(views, count, (const uint32_t *const *)row_of, options, warnings,
				 ret);
}
