/* Says how the runs of a series differ in the way that they were recorded. */
#include "query/series/notes.h"

#include "base/text.h"
#include "query/stats/change_point.h"
#include "query/view/event.h"

enum difference {
	UNMEASURED,
	OTHER_EVENT,
	OTHER_RATE,
	OTHER_PROCESSOR,
	OTHER_RECORDER,
	BY_TOTAL,
	DIFFERENCE_COUNT
};

static bool differs(const struct series *series, size_t index, const struct view *usual,
		    enum difference difference)
{
	const struct view *view = series->runs[index].view;
	if (!view || difference == UNMEASURED)
		return !view && difference == UNMEASURED;
	bool same_event = events_compare(view->event, usual->event);
	switch (difference) {
	case OTHER_EVENT:
		return !same_event;
	case OTHER_RATE:
		return same_event &&
		       (view->recordings[0]->period != usual->recordings[0]->period ||
			view->recordings[0]->frequency != usual->recordings[0]->frequency);
	case OTHER_PROCESSOR:
		return !text_equal(view->profiles[0]->processor, usual->profiles[0]->processor);
	case OTHER_RECORDER:
		return view->profiles[0]->software != usual->profiles[0]->software;
	default:
		return series->summaries.mode == SCALE_MEDIAN &&
		       series->runs[index].scaling.mode == SCALE_TOTAL;
	}
}

void series_notes(const struct series *series, size_t first, size_t last, size_t usual,
		  struct arena *arena, text_vec *notes)
{
	const char *const words[] = {
		[UNMEASURED] = series->subject == SUBJECT_FUNCTIONS
				       ? "not recorded with this event"
				       : "not recorded with this event and branch stacks",
		[OTHER_EVENT] =
			"recorded with another event, and scaled; a change may be the event's",
		[OTHER_RATE] = "recorded with another period; samples are scaled by their periods",
		[OTHER_PROCESSOR] =
			"recorded on another processor; cycles are compared only within one",
		[OTHER_RECORDER] = "made by another recorder; costs may differ for that alone",
		[BY_TOTAL] = "scaled by totals, as too few rows have the samples for a median",
	};
	for (enum difference difference = 0; difference < DIFFERENCE_COUNT; difference++) {
		size_t count = 0;
		const char *tag = NULL;
		for (size_t i = first; i <= last; i++)
			if (differs(series, i, series->runs[usual].view, difference) && !count++)
				tag = run_set_run(series->set, i)->tag;
		if (count == 1)
			vec_push(notes, arena_printf(arena, "%s: %s.", tag, words[difference]));
		else if (count)
			vec_push(notes, arena_printf(arena, "%s and %zu more: %s.", tag, count - 1,
						     words[difference]));
	}
	size_t measured = 0, recordings = 0;
	for (size_t i = first; i <= last; i++) {
		const struct view *view = series->runs[i].view;
		measured += view != NULL;
		recordings += view ? view->recording_count : 0;
	}
	if (recordings == measured && measured > 1 && measured < RUNS_FOR_SCATTER)
		vec_push(notes, "With few runs and no repeats, change points cover sampling noise "
				"alone; add repeats with `hsdb ingest --append`.");
}
