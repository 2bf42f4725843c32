/* hsdb show: a chain or a function as annotated code. */
#include <inttypes.h>

#include "base/text.h"
#include "query/show/show.h"
#include "query/view/chain_lookup.h"
#include "query/view/event.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag show_flags[] = {
	{.name = "symbol", .value = "NAME", .help = "show a function in place of a chain"},
	{.name = "verbose",
	 .letter = 'v',
	 .help = "add code that was never seen to run, and a chain's other compiled forms"},
	{.name = "top",
	 .value = "N",
	 .help = "at most N ranges of a chain, or basic blocks of a function (default: all)"},
	{0},
};

/* What was asked for, and where it was found. Strings last as long as the call. */
struct subject_place {
	const char *prefix, *symbol; /* one of them */
	const char *dsos;
	const char *run, *event;
};

static struct error *find_chain_in_run(struct store *store, const struct run *header, uint64_t id,
				       const char *wanted, const char **event)
{
	uint64_t most_samples = 0;
	for (size_t p = 0; p < header->profile_count; p++) {
		const struct profile *profile = &header->profiles[p];
		for (size_t e = 0; e < profile->event_count; e++) {
			if (wanted && !event_selects(profile, wanted, e))
				continue;
			struct chain_total total;
			TRY(store_chain_total(store, (struct event_ref){header, p, e}, id, &total));
			if (total.count && profile->events[e].samples > most_samples) {
				most_samples = profile->events[e].samples;
				*event = event_name_for(&profile->events[e], wanted);
			}
		}
	}
	return NULL;
}

static struct error *find_last_chain(struct invocation *call, struct store *store,
				     const struct run_headers *headers, struct subject_place *place)
{
	uint64_t id;
	TRY(chain_lookup_stored(store, headers, place->prefix, &id));
	for (size_t i = headers->runs.count; i--;) {
		const char *event = NULL;
		TRY(find_chain_in_run(store, headers->runs.items[i], id, place->event, &event));
		if (event) {
			place->run = arena_strdup(&call->arena, headers->runs.items[i]->tag);
			place->event = arena_strdup(&call->arena, event);
			return NULL;
		}
	}
	return error_new("%016" PRIx64 ": no run has this chain in event '%s'; leave out -e", id,
			 place->event ? place->event : "");
}

/* Whether the run has the function. If not, its names are offered, and the best is kept. */
static bool run_has_symbol(const struct run *run, const struct subject_place *place,
			   struct suggestion *suggestion, struct arena *arena)
{
	for (size_t m = 0; m < run->module_count; m++) {
		const struct module *module = &run->modules[m];
		if (place->dsos && !name_list_has(place->dsos, module->name))
			continue;
		for (size_t i = 0; i < module->function_count; i++) {
			const struct function *function = &module->functions[i];
			if (function_is_called(function, place->symbol))
				return true;
			const char *best = suggestion->best;
			if (function->display)
				suggestion_offer(suggestion, function->display);
			if (suggestion->best != best)
				suggestion->best = arena_strdup(arena, suggestion->best);
		}
	}
	return false;
}

static struct error *unknown_symbol(const struct subject_place *place, const char *where,
				    const struct suggestion *suggestion)
{
	if (suggestion->best)
		return error_new(
			"%s: no function of this name was sampled in %s; did you mean '%s'?",
			place->symbol, where, suggestion->best);
	return error_new(
		"%s: no function of this name was sampled in %s; `hsdb report --functions` "
		"lists them, and `hsdb report --blocks -S` finds inlined ones",
		place->symbol, where);
}

static struct error *find_last_symbol(struct invocation *call, struct store *store,
				      const struct run_headers *headers,
				      struct subject_place *place)
{
	struct suggestion suggestion = {.typed = place->symbol};
	for (size_t i = headers->runs.count; i--;) {
		CLEANUP(run_destroyp) struct run *run = NULL;
		TRY(store_load(store, headers->runs.items[i]->tag, &run));
		if (run_has_symbol(run, place, &suggestion, &call->arena)) {
			place->run = arena_strdup(&call->arena, run->tag);
			return NULL;
		}
	}
	return unknown_symbol(place, "any run", &suggestion);
}

static struct error *find_last_run(struct invocation *call, struct subject_place *place)
{
	CLEANUP(store_closep) struct store *store = NULL;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	TRY(store_open(call->database, STORE_READ, &call->warnings, &store));
	TRY(store_headers(store, &headers));
	return place->symbol ? find_last_symbol(call, store, &headers, place)
			     : find_last_chain(call, store, &headers, place);
}

static struct error *parse_place(struct invocation *call, struct subject_place *place)
{
	const struct arguments *arguments = &call->arguments;
	place->symbol = flag_value(arguments, "symbol");
	place->event = flag_value(arguments, "event");
	size_t next = 0;
	if (!place->symbol && !arguments->operands.count)
		return error_new("show: nothing to show; give a chain id, or --symbol NAME");
	if (!place->symbol)
		place->prefix = arguments->operands.items[next++];
	if (arguments->operands.count > next + 1)
		return error_new("show: --symbol takes the place of a chain id; give only one run");
	if (arguments->operands.count > next)
		place->run = arguments->operands.items[next];
	return NULL;
}

static struct error *find_in_view(struct invocation *call, const struct subject_place *place,
				  struct shown *shown)
{
	const struct view *view = shown->view;
	if (place->symbol) {
		struct suggestion suggestion = {.typed = place->symbol};
		if (!run_has_symbol(view->run, place, &suggestion, &call->arena))
			return unknown_symbol(place, view->run->tag, &suggestion);
		shown->symbol = place->symbol;
		return NULL;
	}
	uint64_t id;
	TRY(view_require_chains(view));
	TRY(chain_lookup_in_view(view, place->prefix, &id));
	shown->chain = &view->chains[view_find_chain(view, id)];
	return NULL;
}

static struct error *run_show(struct invocation *call)
{
	struct shown shown = {.verbose = flag_given(&call->arguments, "verbose")};
	TRY(parse_selection(call, 0, &shown.selection));
	struct subject_place place = {.dsos = shown.selection.dsos};
	TRY(parse_place(call, &place));
	if (!place.run)
		TRY(find_last_run(call, &place));

	CLEANUP(loaded_runs_free) struct loaded_runs loaded = {0};
	TRY(load_runs(call, &place.run, 1, &loaded));
	TRY(load_views(call, place.event, &loaded));
	shown.view = loaded_views(&loaded)[0];
	TRY(find_in_view(call, &place, &shown));

	CLEANUP(lister_destroyp) struct lister *lister = lister_create(shown.view);
	shown_list(&shown, lister, &call->arena);
	if (call->out.format == FORMAT_JSON)
		show_json(&shown, &call->out);
	else if (call->out.format == FORMAT_CSV)
		show_csv(&shown, &call->out);
	else
		show_text(&shown, &call->out);
	return NULL;
}

const struct command show_command = {
	.name = "show",
	.operands = "{ID | --symbol NAME} [TAG|FILE]",
	.summary = "list a chain's or a function's source and instructions, with counts",
	.description =
		"Lists a chain in execution order: its ranges with their cycles, IPC and "
		"mispredictions, their basic blocks, source lines and instructions, and the "
		"branches taken and not taken. Any unique prefix of four or more digits "
		"names a chain. With --symbol, lists a function's basic blocks with counts "
		"and taken rates.\n\n"
		"The default run is the last one that has the chain or function. Neither the "
		"recording nor the binary is needed.",
	.example = "hsdb show 5c1f\n"
		   "hsdb show --symbol compute_flag v2",
	.max_operands = 2,
	.flags = {show_flags, query_flags, reading_flags},
	.run = run_show,
};
