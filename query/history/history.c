/* One chain or function through many runs: follows it, measures it, and finds its change points. */
#include "query/history/history.h"

#include <math.h>

#include "base/text.h"
#include "query/history/subject.h"
#include "query/series/notes.h"
#include "query/view/event.h"

static double events_per_recording(const struct series_run *run, double events)
{
	return run->scaling.factor * events / (double)run->view->recording_count;
}

/* `first` is the first run that is shown and has the event. */
static struct history_row row_of(const struct series_run *run, const struct series_run *first,
				 const struct track_point *point)
{
	struct history_row row = {.factor = NAN, .cycles = NAN};
	if (!run->view || !first->view)
		return row;
	row.recordings = run->view->recording_count;
	row.factor = run->scaling.factor / first->scaling.factor;
	if (!point->key_count)
		return row;
	row.point = point;
	row.hits = point->amount.hits;
	row.cycles = timing_mean(&point->amount.cycles);
	row.scaled = 100 * events_per_recording(run, point->amount.events) /
		     events_per_recording(first, (double)first->view->events);
	amount_spread(run->view, &point->amount, &row.lowest, &row.highest);
	return row;
}

/* `top` keeps the latest runs. */
static void hide_rows(const struct selection *selection, struct history_row *rows, size_t count)
{
	for (size_t shown = 0; count--; shown += !rows[count].hidden)
		rows[count].hidden = rows[count].hits < selection->percent_limit ||
				     (selection->top && shown == selection->top);
}

static void make_rows(const struct history_request *request, const struct series *series,
		      struct track_point *points, struct history *history)
{
	size_t count = history->row_count = request->last - request->first + 1;
	const struct series_run *first = &series->runs[request->first];
	while (!first->view && first < &series->runs[request->last])
		first++;
	struct history_row *rows = ARENA_NEW(&history->arena, struct history_row, count);
	bool has_previous = false;
	for (size_t i = 0, run = request->first; i < count; i++, run++) {
		if (!has_previous) {
			points[run].status = PAIR_SAME;
			points[run].edit_count = 0;
		}
		has_previous |= points[run].key_count > 0;
		rows[i] = row_of(&series->runs[run], first, &points[run]);
		rows[i].tag = run_set_run(series->set, run)->tag;
	}
	struct change_point *changes = ARENA_NEW(&history->arena, struct change_point, count);
	AUTO_FREE struct series_point *readings = xcalloc(count, sizeof *readings);
	track_readings(series, points, request->first, count, readings);
	double total = first->view ? events_per_recording(first, (double)first->view->events) : NAN;
	history->is_unstable = instability_find(readings, count, &history->instability);
	history->instability.levels[0] *= 100 / total;
	history->instability.levels[1] *= 100 / total;
	history->change_count = change_points_find(readings, count, changes);
	for (size_t i = 0; i < history->change_count; i++) {
		changes[i].events[0] *= 100 / total;
		changes[i].events[1] *= 100 / total;
		rows[changes[i].index].change = &changes[i];
	}
	hide_rows(&request->selection, rows, count);
	history->rows = rows;
	history->changes = changes;
}

/* Whether the finding is on the chains or the function of a point. */
static bool concerns(const struct finding *finding, const struct track_point *point)
{
	bool found = false;
	for (size_t i = 0; point && i < point->key_count; i++) {
		const struct track_key *key = &point->keys[i];
		found |= key->name && text_equal(key->name, finding->function);
		for (size_t j = 0; key->name && j < finding->function_count; j++)
			found |= text_equal(key->name, finding->functions[j]);
		for (size_t j = 0; key->name && j < finding->through_count; j++)
			found |= text_equal(key->name, finding->through[j]);
		for (size_t j = 0; !key->name && j < finding->chain_count; j++)
			found |= key->key == finding->chains[j].id;
	}
	return found;
}

static struct error *explain_changes(const struct history_request *request,
				     struct warnings *warnings, struct history *history)
{
	size_t count = history->change_count;
	for (size_t i = count - MIN(count, EXPLAINED_CHANGES); i < count; i++) {
		const struct change_point *change = &history->changes[i];
		struct explanation *explanation;
		TRY(explain_runs(request->runs, request->first + change->from,
				 request->first + change->index,
				 &(struct overview_options){history->scale, request->explaining},
				 warnings, &explanation));
		struct finding_list *list = &history->findings[i];
		*list = (struct finding_list){explanation,
					      ARENA_NEW(&history->arena, const struct finding *,
							explanation->finding_count),
					      .context = request->context};
		for (size_t j = 0; j < explanation->finding_count; j++) {
			const struct finding *finding = &explanation->findings[j];
			if (concerns(finding, history->rows[change->from].point) ||
			    concerns(finding, history->rows[change->index].point))
				list->items[list->count++] = finding;
		}
	}
	return NULL;
}

static void write_notes(const struct history_request *request, size_t origin,
			struct history *history)
{
	struct arena *arena = &history->arena;
	AUTO_FREE text_vec notes = {0};
	series_notes(history->series, request->first, request->last, origin, arena, &notes);
	if (history->inlined_runs)
		vec_push(&notes, arena_printf(arena,
					      "It has no symbol in %zu of the runs; there its "
					      "inlined copies count.",
					      history->inlined_runs));
	if (history->namesake)
		vec_push(
			&notes,
			arena_printf(
				arena,
				"In %s this id names another path; follow that one with --from %s.",
				history->namesake, history->namesake));
	history->notes = ARENA_COPY_VEC(arena, &notes);
	history->note_count = notes.count;
}

void history_fill(const struct history_request *request, size_t origin, struct track_point *points,
		  struct history *history)
{
	make_rows(request, history->series, points, history);
	history->findings = ARENA_NEW(&history->arena, struct finding_list, history->change_count);
	write_notes(request, origin, history);
}

/* Leaves out the runs that are neither shown nor on the way from the origin. Returns the scale. */
static enum scale_mode choose_event(const struct history_request *request,
				    const struct found *found)
{
	struct run_set *set = request->runs;
	const char *wanted = request->wanted.event;
	run_set_choose_event(set, (struct event_choice){wanted ? wanted : found->event, !wanted,
							request->wanted.id != NULL});
	enum scale_mode scale = request->scale;
	for (size_t i = 0; i < run_set_count(set); i++) {
		if (i < MIN(request->first, found->run) || i > MAX(request->last, found->run))
			view_destroy(STEAL(set->bare[i]));
		if (scale == SCALE_NONE && set->bare[i] &&
		    !events_compare(set->bare[i]->event, found->event))
			scale = SCALE_MEDIAN;
	}
	return scale;
}

struct error *history_create(const struct history_request *request, struct warnings *warnings,
			     struct history **ret)
{
	CLEANUP(history_destroyp) struct history *history = xcalloc(1, sizeof *history);
	struct found found;
	TRY(run_set_find(request->runs, &request->wanted, &found));
	history->scale = choose_event(request, &found);
	history->origin = run_set_run(request->runs, found.run)->tag;
	history->event = request->runs->bare[found.run]->event;
	struct track_point *points;
	TRY(subject_measure(request, &found, history, &points));
	history_fill(request, found.run, points, history);
	TRY(explain_changes(request, warnings, history));
	*ret = STEAL(history);
	return NULL;
}

void history_destroy(struct history *history)
{
	if (!history)
		return;
	for (size_t i = 0; history->findings && i < history->change_count; i++)
		explanation_destroy((struct explanation *)history->findings[i].explanation);
	tracks_destroy(history->tracks);
	series_destroy(history->series);
	arena_free(&history->arena);
	free(history);
}
