/* What a track amounts to in each run of a series. No run is loaded for it. */
#pragma once

#include "query/series/tracks.h"
#include "query/stats/change_point.h"

/* One track in one run. */
struct track_point {
	const struct track_key *keys; /* those that the run has, hottest first */
	size_t key_count;	      /* 0: absent */
	struct amount amount;
	enum pair_status status; /* against the previous run that has it */
	const struct edited_line *edits;
	size_t edit_count;
};

/*
 * For each of `count` tracks of chains or functions, a point per run: that of track i in run r is
 * at `i * run_count + r`. All lives in `arena`, as long as the tracks are not followed further.
 */
[[nodiscard]] struct error *track_points_read(const struct series *series,
					      const struct tracks *tracks, const uint32_t *wanted,
					      size_t count, struct arena *arena,
					      struct track_point **ret);

/* The least and the most hits that an amount has in single recordings. */
void amount_spread(const struct view *view, const struct amount *amount, double *lowest,
		   double *highest);

/* One track's points in `count` runs from `first` on, as the search for change points takes them.
 */
void track_readings(const struct series *series, const struct track_point *points, size_t first,
		    size_t count, struct series_point *ret);

/*
 * The change points of one track's points in `count` runs from `first` on, from which their indices
 * count too. `ret` has room for `count`.
 */
size_t track_changes(const struct series *series, const struct track_point *points, size_t first,
		     size_t count, struct change_point *ret);
