/* Finds the run from which a history's chain or function is followed. */
#include "query/history/origin.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/view/event.h"
#include "query/view/selection.h"

static bool allows_module(const struct history_request *request, const char *name)
{
	return !request->selection.dsos || name_list_has(request->selection.dsos, name);
}

/* `display` is the function's name, or NULL for the request's chain. */
static struct error *event_has(const struct run_source *source, struct event_ref ref,
			       const char *display, bool *ret)
{
	if (!display) {
		struct chain_total total;
		TRY(source_chain_total(source, ref, source->request->id, &total));
		*ret = total.count || total.events > 0;
		return NULL;
	}
	AUTO_FREE function_total_vec totals = {0};
	TRY(source_function_totals(source, ref, &totals));
	uint64_t name = hash_text(display);
	*ret = false;
	vec_for_each(total, &totals)
		*ret |= total->name_hash == name &&
			allows_module(source->request, ref.header->modules[total->module].name);
	return NULL;
}

/* Sets `*ret` to the run's busiest allowed event that has the subject, or leaves it NULL. */
static struct error *find_event(const struct run_source *source, const struct run *run,
				const char *display, const struct event_profile **ret)
{
	const char *wanted = source->request->event;
	for (size_t i = 0; i < run->profile_count; i++) {
		const struct profile *profile = &run->profiles[i];
		for (size_t j = 0; j < profile->event_count; j++) {
			const struct event_profile *event = &profile->events[j];
			if ((wanted && j != event_find(profile, wanted)) || !event->events ||
			    (*ret && event->samples <= (*ret)->samples))
				continue;
			bool has = false;
			TRY(event_has(source, (struct event_ref){run, i, j}, display, &has));
			if (has)
				*ret = event;
		}
	}
	return NULL;
}

/* Sets `*ret` to the count of runs if none has it. Before those shown, the latest is nearest. */
static struct error *find_run(struct run_source *source, const char *display, size_t *ret)
{
	const struct history_request *request = source->request;
	size_t count = request->run_count;
	for (size_t i = 0; i < count; i++) {
		*ret = request->first + i < count ? request->first + i : count - 1 - i;
		const struct event_profile *event = NULL;
		TRY(find_event(source, request->runs[*ret], display, &event));
		if (event) {
			source_choose_event(source, request->event ? request->event : event->name);
			if (source->runs[*ret].event)
				return NULL;
		}
	}
	*ret = count;
	return NULL;
}

static bool has_stem(const char *symbol, const char *stem, size_t length)
{
	return symbol && symbol_stem_length(symbol) == length && !memcmp(symbol, stem, length);
}

/* What the runs that are loaded to look for a name say of it. Strings are in the source's arena. */
struct name_search {
	const char *display; /* of a function that it names in another way */
	const char *host;    /* a function that it is inlined in */
	struct suggestion suggestion;
};

static bool is_inlined_at(const struct view_spot *spot, const char *name)
{
	const struct frame *frame = function_site_at(spot->function, spot->spot.at.address);
	for (; frame && frame->caller; frame = frame->caller)
		if (text_equal(frame->display, name) || text_equal(frame->name, name))
			return true;
	return false;
}

static void search_view(struct run_source *source, const struct view *view,
			struct name_search *search)
{
	const char *typed = source->request->symbol, *best = search->suggestion.best;
	for (size_t i = 0; i < view->function_count; i++) {
		const struct view_function *function = &view->functions[i];
		if (!function->symbol || !allows_module(source->request, function->dso))
			continue;
		if (text_equal(function->symbol, typed) ||
		    has_stem(function->symbol, typed, strlen(typed)) ||
		    has_stem(function->display, typed, strlen(typed)))
			search->display = arena_strdup(&source->arena, function->display);
		suggestion_offer(&search->suggestion, function->display);
	}
	if (search->suggestion.best != best)
		search->suggestion.best = arena_strdup(&source->arena, search->suggestion.best);
	for (size_t i = 0; i < view->spot_count && !search->host; i++)
		if (is_inlined_at(&view->spots[i], typed))
			search->host = arena_strdup(&source->arena,
						    view->functions[view->spots[i].row].display);
}

static struct error *unknown_symbol(const struct history_request *request,
				    const struct name_search *search)
{
	CLEANUP(arena_free) struct arena arena = {0};
	if (search->host)
		return error_new("%s: it is inlined and has no samples as a function of its own; "
				 "follow %s, or a chain from `hsdb report -S %s`",
				 request->symbol, search->host,
				 shell_word(&arena, request->symbol));
	const char *where = request->selection.dsos ? " in those modules" : "";
	if (search->suggestion.best)
		return error_new("%s: no run has samples in such a function%s; did you mean '%s'?",
				 request->symbol, where, search->suggestion.best);
	return error_new(
		"%s: no run has samples in such a function%s; `hsdb report TAG --functions` "
		"lists them",
		request->symbol, where);
}

/* Totals know only display names. Others need loaded runs, so a few from all over are tried. */
static struct error *resolve_name(struct run_source *source, const char **display)
{
	enum { TRIES = 5 };
	const struct history_request *request = source->request;
	struct name_search search = {.suggestion.typed = request->symbol};
	source_choose_event(source, request->event);
	for (size_t i = 0, last = SIZE_MAX; i < TRIES && !search.display; i++) {
		size_t run = (request->run_count - 1) * (TRIES - 1 - i) / (TRIES - 1);
		if (run == last || !source->runs[run].event)
			continue;
		const struct view *view;
		TRY(source_view(source, run, &view));
		search_view(source, view, &search);
		last = run;
	}
	*display = search.display;
	return search.display ? NULL : unknown_symbol(request, &search);
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct view_function *functions = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(functions[b].amount.events, functions[a].amount.events);
	return order ? order : COMPARE(a, b);
}

/* The functions of that name, with their clones and cold parts. */
static void find_functions(const struct history_request *request, const struct view *view,
			   const char *display, item_vec *items)
{
	AUTO_FREE VEC(const struct view_function *) named = {0};
	for (size_t i = 0; i < view->function_count; i++) {
		const struct view_function *function = &view->functions[i];
		if (function->symbol && text_equal(function->display, display) &&
		    allows_module(request, function->dso))
			vec_push(&named, function);
	}
	for (uint32_t i = 0; i < view->function_count; i++) {
		bool related = false;
		vec_for_each(one, &named)
			related |= text_equal(view->functions[i].dso, (*one)->dso) &&
				   has_stem(view->functions[i].symbol, (*one)->symbol,
					    symbol_stem_length((*one)->symbol));
		if (related)
			vec_push(items, i);
	}
	sort_array_with(items->items, items->count, sizeof *items->items, compare_functions,
			(void *)view->functions);
}

/* Fails, listing the last run's events, unless some run has the one that was asked for. */
static struct error *check_event(const struct history_request *request)
{
	struct error *error = NULL;
	for (size_t i = 0; request->event && i < request->run_count; i++) {
		const char *name;
		error_destroy(error);
		error = event_choose(request->runs[i], request->event, &name);
		if (!error)
			break;
	}
	return error;
}

static struct error *check_selected(const struct history_request *request, const struct view *view,
				    uint32_t item)
{
	const struct selection *selection = &request->selection;
	if (request->symbol ? selection_has_function(selection, &view->functions[item])
			    : selection_has_chain(selection, view, &view->chains[item]))
		return NULL;
	return error_new("%s: --dsos and --symbols leave the %s out; widen them, or drop them",
			 view->run->tag, request->symbol ? "function" : "chain");
}

struct error *origin_find(struct run_source *source, size_t *run, item_vec *items)
{
	const struct history_request *request = source->request;
	const char *display = request->symbol;
	TRY(check_event(request));
	TRY(find_run(source, display, run));
	if (*run == request->run_count && display) {
		TRY(resolve_name(source, &display));
		TRY(find_run(source, display, run));
	}
	if (*run < request->run_count) {
		const struct view *view;
		TRY(source_view(source, *run, &view));
		if (display)
			find_functions(request, view, display, items);
		else if (view_find_chain(view, request->id) != NO_INDEX)
			vec_push(items, view_find_chain(view, request->id));
		if (items->count)
			return check_selected(request, view, items->items[0]);
	}
	if (request->symbol)
		return unknown_symbol(request, &(struct name_search){0});
	return error_new("%016" PRIx64 ": none of these runs has the chain%s; `hsdb report TAG` "
			 "lists a run's chains",
			 request->id, request->event ? " for that event" : "");
}
