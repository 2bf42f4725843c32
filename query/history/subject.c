/* Measures a history's chain or function in every run of a series. */
#include "query/history/subject.h"

#include <math.h>

#include "base/text.h"
#include "model/symbol.h"

static struct error *left_out(const struct view *view, const char *what)
{
	return error_new("%s: --dsos and --symbols leave the %s out; widen them, or drop them",
			 view->run->tag, what);
}

static struct error *name_chain(const struct history_request *request, const struct view *view,
				struct history *history)
{
	const struct view_chain *chain = &view->chains[view_find_chain(view, history->id)];
	history->where = path_ends_label(&history->arena, view, chain->paths);
	return selection_has_chain(&request->selection, view, chain) ? NULL
								     : left_out(view, "chain");
}

/* Names the function by the first that matches. One of another name makes `typed` ambiguous. */
static struct error *name_function(const char *typed, const char *display, const char *dso,
				   struct history *history)
{
	const char *name = arena_strndup(&history->arena, display, symbol_function_length(display));
	if (!history->symbol) {
		history->symbol = name;
		history->where = arena_strdup(&history->arena, dso);
	}
	if (!strstr(typed, "..") || text_equal(name, history->symbol))
		return NULL;
	return error_new(
		"%s: several functions are shortened so, such as '%s' and '%s'; give one in full",
		typed, history->symbol, name);
}

/* Starts one track from all the run's symbols of the function. `*first` is one of their keys. */
static struct error *add_symbols(const struct history_request *request, const struct view *view,
				 size_t run, struct tracks *tracks, struct history *history,
				 uint64_t *first)
{
	const char *typed = request->wanted.symbol;
	bool is_selected = false;
	for (const struct view_function *row = view->functions;
	     row < view->functions + view->function_count; row++) {
		if (!row->function || !function_is_called(row->function, typed) ||
		    !module_is_named(row->module, request->selection.dsos))
			continue;
		if (!history->symbol)
			*first = function_key(row);
		TRY(name_function(typed, row->display, row->dso, history));
		tracks_add(tracks, run, (struct track_key){function_key(row), history->symbol},
			   first);
		is_selected |= selection_has_function(&request->selection, row);
	}
	return is_selected || !history->symbol ? NULL : left_out(view, "function");
}

/* Fills in an absent point from the samples in the function's inlined copies, if there are any. */
static struct error *measure_copies(const struct history_request *request, const struct view *view,
				    const char *name, struct history *history,
				    struct track_point *point)
{
	struct repeat *repeats = ARENA_NEW(&history->arena, struct repeat, view->recording_count);
	struct amount amount = {.repeats = repeats};
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct event_profile *recording = view->recordings[i];
		for (const struct spot *spot = recording->spots;
		     spot < recording->spots + recording->spot_count; spot++) {
			struct site site = site_at(view->run, spot->at);
			const struct frame *copy = inlined_frame_called(site.frame, name);
			if (!copy || !module_is_named(site.module, request->selection.dsos))
				continue;
			TRY(name_function(name, copy->display, site.module->name, history));
			repeats[i].events += (double)spot->events;
			amount.events += (double)spot->events;
			amount.samples += (double)spot->samples;
		}
	}
	amount.hits = 100 * amount.events / fmax((double)view->events, 1);
	struct track_key *key = ARENA_NEW(&history->arena, struct track_key, 1);
	key->name = history->symbol ? history->symbol : name;
	*point = (struct track_point){
		.keys = key, .key_count = amount.samples > 0, .amount = amount};
	return NULL;
}

/*
 * Copies are found only in loaded runs. So the search goes outward from the origin, and passes over
 * a build without them, and over all that follow a few such builds.
 */
static struct error *add_copies(const struct history_request *request, const struct series *series,
				size_t origin, bool forward, struct history *history,
				struct track_point *points)
{
	enum { MOST_MISSES = 3 };
	AUTO_FREE bool *lacks = xcalloc(series->builds.count, sizeof *lacks);
	const char *name = request->wanted.symbol;
	for (size_t run = origin, misses = 0; run < series->run_count;
	     run = forward ? run + 1 : run - 1) {
		uint32_t build = series->runs[run].build;
		if (series->runs[run].view && !points[run].key_count && !lacks[build] &&
		    misses < MOST_MISSES) {
			const struct view *view;
			TRY(run_set_load(series->set, &run, 1, &view));
			TRY(measure_copies(request, view, name, history, &points[run]));
			lacks[build] = !points[run].key_count;
			misses += lacks[build];
			history->inlined_runs += points[run].key_count;
		}
		if (points[run].key_count) {
			misses = 0;
			name = points[run].keys[0].name;
		}
	}
	return NULL;
}

/* Finds a run in which the chain's id names another path. */
static struct error *find_namesake(const struct series *series, const struct tracks *tracks,
				   uint32_t track, struct history *history)
{
	for (size_t run = 0; run < series->run_count && !history->namesake; run++) {
		const struct view *view = series->runs[run].view;
		if (!view || tracks_find(tracks, run, history->id) == track)
			continue;
		AUTO_FREE struct repeat *repeats = xcalloc(view->recording_count, sizeof *repeats);
		struct chain_total total;
		TRY(run_set_chain(series->set, run, history->id, repeats, &total));
		if (total.count)
			history->namesake = view->run->tag;
	}
	return NULL;
}

/* A chain in modules that were not rebuilt needs no pairing. */
static struct error *open_series(const struct history_request *request, const struct found *found,
				 struct history *history)
{
	struct series_options options = {.subject = SUBJECT_FUNCTIONS, .scale = history->scale};
	uint64_t modules[CHAIN_MAX_RANGES];
	if (request->wanted.id) {
		const struct view *view;
		TRY(run_set_load(request->runs, &found->run, 1, &view));
		const struct view_path *path = view->chains[view_find_chain(view, found->id)].paths;
		for (size_t i = 0; i < path->block_count; i++)
			modules[options.module_count++] = view->blocks[path->blocks[i]].module->key;
		options.modules = modules;
		options.subject = SUBJECT_CHAINS;
	}
	return series_create(request->runs, options, &history->series);
}

struct error *subject_measure(const struct history_request *request, const struct found *found,
			      struct history *history, struct track_point **ret)
{
	TRY(open_series(request, found, history));
	struct series *series = history->series;
	const struct view *view;
	TRY(run_set_load(series->set, &found->run, 1, &view));
	history->tracks = tracks_create(series);
	uint64_t key = history->id = found->id;
	if (request->wanted.id) {
		TRY(name_chain(request, view, history));
		tracks_add(history->tracks, found->run, (struct track_key){.key = key}, NULL);
	} else {
		TRY(add_symbols(request, view, found->run, history->tracks, history, &key));
	}
	TRY(tracks_follow(history->tracks));
	uint32_t track = tracks_find(history->tracks, found->run, key);
	if (track == NO_INDEX)
		*ret = ARENA_NEW(&history->arena, struct track_point, series->run_count);
	else
		TRY(track_points_read(series, history->tracks, &track, 1, &history->arena, ret));
	if (request->wanted.id)
		return find_namesake(series, history->tracks, track, history);
	TRY(add_copies(request, series, found->run, true, history, *ret));
	TRY(add_copies(request, series, found->run, false, history, *ret));
	if (history->symbol)
		return NULL;
	return error_new("%s: the function ran, but no sample fell in it; follow a chain from "
			 "`hsdb report -S %s`",
			 request->wanted.symbol,
			 shell_word(&history->arena, request->wanted.symbol));
}
