/* The change points of the tracks of a series. */
#include "query/html/trend.h"

#include <math.h>

/* The percentage of an early run's chained hits that a later one must share to be scaled by it. */
enum { STILL_ALIKE = 80 };

static bool are_alike(const struct series *series, size_t old, size_t new)
{
	double all = 0, shared = 0;
	for (size_t i = 0; i < series->track_count; i++) {
		const struct track_cell *cells = series->tracks[i].cells;
		all += cells[old].amount.hits;
		shared += cells[new].member_count ? cells[old].amount.hits : 0;
	}
	return 100 * shared >= STILL_ALIKE * all;
}

/* Scaling each run by its predecessor would add the errors up, and they would look like a trend. */
const struct series_run *trend_scale(const struct series *series, const struct judgement *judgement,
				     enum scale_mode mode, struct arena *arena)
{
	struct series_run *runs = ARENA_NEW(arena, struct series_run, series->run_count);
	for (size_t run = 0, base = 0; run < series->run_count; run++) {
		const struct view *view = series->outlines[run];
		runs[run] = (struct series_run){
			.profiles = view->profiles,
			.recordings = view->recordings,
			.recording_count = view->recording_count,
			.scaling = {.mode = mode, .factor = 1},
		};
		if (!run)
			continue;
		if (!are_alike(series, base, run))
			base = run - 1;
		runs[run].scaling = judgement->pairs[pair_index(base, run)].scaling;
		runs[run].scaling.factor *= runs[base].scaling.factor;
	}
	return runs;
}

size_t trend_changes(const struct series *series, const struct series_run *scaled,
		     const struct track *track, struct change_point *ret)
{
	AUTO_FREE struct series_point *points = xcalloc(series->run_count, sizeof *points);
	for (size_t run = 0; run < series->run_count; run++) {
		const struct track_cell *cell = &track->cells[run];
		points[run] =
			series_point_of(&scaled[run], cell->amount.repeats, cell->member_count);
	}
	return change_points_find(points, series->run_count, ret);
}
