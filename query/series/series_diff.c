/* A comparison of any number of runs against the first, whose rows are a series' tracks. */
#include "query/series/series_diff.h"

#include "query/series/tracks.h"

struct run_keys {
	const uint64_t *keys; /* of a run's items */
	uint32_t count;
};

static struct error *add_keys(struct run_set *set, enum subject subject, struct tracks *tracks,
			      struct arena *arena, struct run_keys *all)
{
	for (size_t run = 0; run < run_set_count(set); run++) {
		const struct view *view;
		TRY(subject == SUBJECT_CHAINS ? run_set_chain_amounts(set, run, &view)
					      : run_set_next(set, run, &view));
		uint32_t count = (uint32_t)subject_count(view, subject);
		uint64_t *keys = ARENA_NEW(arena, uint64_t, count);
		for (uint32_t i = 0; i < count; i++) {
			keys[i] = subject_key(view, subject, i);
			tracks_add(tracks, run, (struct track_key){.key = keys[i]}, NULL);
		}
		all[run] = (struct run_keys){keys, count};
	}
	return NULL;
}

static struct error *number_rows(struct run_set *set, const struct comparison_options *options,
				 struct arena *arena, struct row_numbers *ret)
{
	CLEANUP(series_destroyp) struct series *series = NULL;
	TRY(series_create(
		set, (struct series_options){options->subject, options->scale, .unscaled = true},
		&series));
	CLEANUP(tracks_destroyp) struct tracks *tracks = tracks_create(series);
	CLEANUP(arena_free) struct arena scratch = {0};
	struct run_keys *all = ARENA_NEW(&scratch, struct run_keys, series->run_count);
	TRY(add_keys(set, options->subject, tracks, &scratch, all));
	TRY(tracks_follow(tracks));
	const uint32_t **row_of = ARENA_NEW(arena, const uint32_t *, series->run_count);
	for (size_t run = 0; run < series->run_count; run++) {
		uint32_t *rows = ARENA_NEW(arena, uint32_t, all[run].count);
		for (uint32_t i = 0; i < all[run].count; i++)
			rows[i] = tracks_find(tracks, run, all[run].keys[i]);
		row_of[run] = rows;
	}
	*ret = (struct row_numbers){row_of, tracks_count(tracks)};
	return NULL;
}

struct error *comparison_of_series(struct run_set *set, const struct comparison_options *options,
				   struct warnings *warnings, struct comparison **ret)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct row_numbers numbers = {0};
	if (run_set_count(set) > SIDE_COUNT)
		TRY(number_rows(set, options, &arena, &numbers));
	return comparison_create(set, numbers, options, warnings, ret);
}
