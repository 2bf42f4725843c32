/* One chain or function through many runs: follows it, measures it, and finds its change points. */
#include "query/history/history.h"

#include <math.h>

#include "base/text.h"
#include "query/history/scale.h"
#include "query/history/trail.h"
#include "query/stats/scaling.h"
#include "query/view/event.h"

/* One of the chains that the subject is in one run. */
struct piece {
	uint64_t id;
	double events;
};

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	return a->events != b->events ? COMPARE(b->events, a->events) : COMPARE(a->id, b->id);
}

static struct error *measure_chain(const struct run_source *source, const struct source_run *run,
				   const struct track *track, struct arena *arena,
				   struct repeat *repeats, struct history_row *row)
{
	AUTO_FREE VEC(struct piece) pieces = {0};
	for (size_t key = 0; key < track->keys.count; key++) {
		struct piece piece = {.id = track->keys.items[key]};
		bool seen = false;
		for (size_t i = 0; i < run->series.recording_count; i++) {
			struct chain_total total;
			TRY(source_chain_total(source, run->refs[i], piece.id, &total));
			repeats[i].events += total.events;
			timing_add(&repeats[i].cycles, &total.cycles);
			piece.events += total.events;
			seen |= total.count || total.events > 0;
		}
		if (seen)
			vec_push(&pieces, piece);
	}
	vec_sort(&pieces, compare_pieces);
	uint64_t *ids = ARENA_NEW(arena, uint64_t, pieces.count);
	vec_for_each(piece, &pieces)
		ids[row->id_count++] = piece->id;
	row->ids = ids;
	row->present = pieces.count > 0;
	return NULL;
}

static struct error *measure_function(const struct run_source *source, const struct source_run *run,
				      const struct track *track, struct repeat *repeats,
				      struct history_row *row)
{
	AUTO_FREE function_total_vec totals = {0};
	for (size_t i = 0; i < run->series.recording_count; i++) {
		TRY(source_function_totals(source, run->refs[i], &totals));
		vec_for_each(total, &totals) {
			if (!keys_have(&track->keys, total->name_hash) ||
			    !track_has_module(track,
					      run->refs[i].header->modules[total->module].name))
				continue;
			repeats[i].events += (double)total->events;
			row->samples += (double)total->samples;
			row->present = true;
			row->symbol = track->symbol;
		}
	}
	return NULL;
}

static void sum_repeats(const struct source_run *run, const struct repeat *repeats,
			struct history_row *row)
{
	struct timing cycles = {0};
	for (size_t i = 0; i < run->series.recording_count; i++) {
		const struct event_profile *recording = run->series.recordings[i];
		double hits = 100 * repeats[i].events / fmax((double)recording->events, 1);
		row->lowest = i ? fmin(row->lowest, hits) : hits;
		row->highest = fmax(row->highest, hits);
		if (row->id_count)
			row->samples += repeats[i].events / mean_period(recording);
		timing_add(&cycles, &repeats[i].cycles);
	}
	row->cycles = timing_mean(&cycles);
}

static struct error *measure_run(const struct trail *trail, size_t index, struct arena *arena,
				 struct history_row *row, struct series_point *point)
{
	const struct run_source *source = trail->source;
	const struct source_run *run = &source->runs[index];
	*row = (struct history_row){
		.tag = source->request->runs[index]->tag,
		.recordings = run->series.recording_count,
		.factor = run->event ? run->series.scaling.factor : NAN,
	};
	AUTO_FREE struct repeat *repeats = xcalloc(row->recordings, sizeof *repeats);
	size_t pieces = 0;
	if (trail->track_of[index] != NO_INDEX) {
		const struct track *track = &trail->tracks.items[trail->track_of[index]];
		pieces = track->keys.count;
		if (track->symbol)
			TRY(measure_function(source, run, track, repeats, row));
		else
			TRY(measure_chain(source, run, track, arena, repeats, row));
	}
	sum_repeats(run, repeats, row);
	*point = series_point_of(&run->series, repeats, pieces);
	row->hits = point->hits;
	return NULL;
}

static void find_changes(struct history *history, struct history_row *rows,
			 const struct series_point *points, double first_total)
{
	struct change_point *changes =
		ARENA_NEW(&history->arena, struct change_point, history->row_count);
	history->change_count = change_points_find(points, history->row_count, changes);
	history->changes = changes;
	for (size_t i = 0; i < history->change_count; i++) {
		changes[i].events[0] *= 100 / first_total;
		changes[i].events[1] *= 100 / first_total;
		rows[changes[i].index].change = &changes[i];
	}
}

/* `top` keeps the latest runs. */
static void hide_rows(const struct selection *selection, struct history_row *rows, size_t count)
{
	for (size_t shown = 0; count--; shown += !rows[count].hidden)
		rows[count].hidden = rows[count].hits < selection->percent_limit ||
				     (selection->top && shown == selection->top);
}

static struct error *measure_runs(struct trail *trail, struct history *history)
{
	const struct history_request *request = trail->source->request;
	history->row_count = request->last - request->first + 1;
	struct history_row *rows =
		ARENA_NEW(&history->arena, struct history_row, history->row_count);
	history->rows = rows;
	AUTO_FREE struct series_point *points = xcalloc(history->row_count, sizeof *points);
	uint32_t previous = NO_INDEX;
	double first_total = NAN;
	for (size_t i = 0; i < history->row_count; i++) {
		size_t index = request->first + i;
		const struct source_run *run = &trail->source->runs[index];
		TRY(measure_run(trail, index, &history->arena, &rows[i], &points[i]));
		if (run->event && isnan(first_total))
			first_total = run->events / (double)run->series.recording_count;
		if (!rows[i].present)
			continue;
		rows[i].scaled = 100 * points[i].events.value / first_total;
		if (previous != NO_INDEX)
			TRY(trail_step(trail, previous, trail->track_of[index], &rows[i]));
		previous = trail->track_of[index];
	}
	find_changes(history, rows, points, first_total);
	hide_rows(&request->selection, rows, history->row_count);
	return NULL;
}

/* Some of the runs that are shown: how many, and the first. */
struct some_runs {
	size_t count;
	const char *first;
};

/* How the runs that are shown differ from the origin in the way they were recorded. */
struct survey {
	struct some_runs unmeasured, other_event, other_rate, other_processor, by_total;
	size_t measured;
	bool has_repeats;
};

static void count_run(struct some_runs *runs, bool belongs, const char *tag)
{
	if (belongs && !runs->count++)
		runs->first = tag;
}

static struct survey survey_runs(const struct run_source *source, const struct source_run *origin)
{
	struct survey survey = {0};
	const struct event_profile *usual = origin->series.recordings[0];
	for (size_t i = source->request->first; i <= source->request->last; i++) {
		const struct source_run *run = &source->runs[i];
		const char *tag = source->request->runs[i]->tag;
		count_run(&survey.unmeasured, !run->event, tag);
		if (!run->event)
			continue;
		const struct event_profile *recording = run->series.recordings[0];
		bool same_event = events_compare(run->event, origin->event);
		count_run(&survey.other_event, !same_event, tag);
		count_run(&survey.other_rate,
			  same_event && (recording->period != usual->period ||
					 recording->frequency != usual->frequency),
			  tag);
		count_run(&survey.other_processor,
			  !text_equal(run->series.profiles[0]->processor,
				      origin->series.profiles[0]->processor),
			  tag);
		count_run(&survey.by_total, run->series.scaling.mode == SCALE_TOTAL, tag);
		survey.measured++;
		survey.has_repeats |= run->series.recording_count > 1;
	}
	return survey;
}

typedef VEC(const char *) note_vec;

static void note_runs(note_vec *notes, struct arena *arena, const struct some_runs *runs,
		      const char *what)
{
	if (runs->count == 1)
		vec_push(notes, arena_printf(arena, "%s: %s.", runs->first, what));
	else if (runs->count)
		vec_push(notes, arena_printf(arena, "%s and %zu more: %s.", runs->first,
					     runs->count - 1, what));
}

static void write_notes(const struct trail *trail, const struct survey *survey,
			struct history *history)
{
	struct arena *arena = &history->arena;
	AUTO_FREE note_vec notes = {0};
	note_runs(&notes, arena, &survey->unmeasured,
		  history->symbol ? "not recorded with this event"
				  : "not recorded with this event and branch stacks");
	note_runs(&notes, arena, &survey->other_event,
		  "recorded with another event, and scaled; a change may be the event's");
	note_runs(&notes, arena, &survey->other_rate,
		  "recorded with another period; samples are scaled by their periods");
	note_runs(&notes, arena, &survey->other_processor,
		  "recorded on another processor; cycles are compared only within one");
	if (history->scale == SCALE_MEDIAN)
		note_runs(&notes, arena, &survey->by_total,
			  "scaled by totals, as too few rows have the samples for a median");
	if (!survey->has_repeats && survey->measured > 1 && survey->measured < RUNS_FOR_SCATTER)
		vec_push(&notes, "With few runs and no repeats, change points cover sampling noise "
				 "alone; add repeats with `hsdb ingest --append`.");
	if (trail->namesake)
		vec_push(&notes, arena_printf(arena,
					      "In %s this id names another path; follow that one "
					      "with --from %s.",
					      trail->namesake, trail->namesake));
	history->notes = ARENA_COPY_VEC(arena, &notes);
	history->note_count = notes.count;
}

static void describe_subject(const struct view *view, uint32_t item, bool is_function,
			     struct history *history)
{
	struct arena *arena = &history->arena;
	history->event = arena_strdup(arena, view->event);
	if (is_function) {
		const char *name = view->functions[item].display;
		history->symbol = arena_strndup(arena, name, symbol_stem_length(name));
		history->where = arena_strdup(arena, view->functions[item].dso);
		return;
	}
	const struct view_path *path = view->chains[item].paths;
	struct site start = site_of_start(&view->blocks[path->blocks[0]]);
	struct site end = site_of_end(&view->blocks[path->blocks[path->block_count - 1]]);
	history->id = view->chains[item].id;
	history->where =
		arena_printf(arena, "%s -> %s", site_label(arena, &start), site_label(arena, &end));
}

struct error *history_create(const struct history_request *request, struct warnings *warnings,
			     struct history **ret)
{
	CLEANUP(history_destroyp) struct history *history = xcalloc(1, sizeof *history);
	CLEANUP(source_free) struct run_source source = {.request = request};
	CLEANUP(trail_free) struct trail trail = {.source = &source, .warnings = warnings};
	AUTO_FREE item_vec items = {0};
	size_t origin;
	const struct view *view;
	TRY(origin_find(&source, &origin, &items));
	TRY(source_view(&source, origin, &view));
	describe_subject(view, items.items[0], request->symbol != NULL, history);
	history->origin = request->runs[origin]->tag;
	TRY(trail_follow(&trail, origin, &items));

	history->scale = request->scale;
	if (history->scale == SCALE_NONE &&
	    survey_runs(&source, &source.runs[origin]).other_event.count)
		history->scale = SCALE_MEDIAN;
	TRY(scale_runs(&source, history->scale, warnings));
	TRY(measure_runs(&trail, history));
	struct survey survey = survey_runs(&source, &source.runs[origin]);
	write_notes(&trail, &survey, history);
	arena_adopt(&history->arena, &trail.arena);
	*ret = STEAL(history);
	return NULL;
}

void history_destroy(struct history *history)
{
	if (history)
		arena_free(&history->arena);
	free(history);
}
