/* hsdb history: a chain or a function through all runs. */
#include "base/text.h"
#include "query/history/render.h"
#include "query/view/chain_lookup.h"
#include "query/view/run_order.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag history_flags[] = {
	{.name = "symbol", .value = "NAME", .help = "follow a function in place of a chain"},
	{.name = "order",
	 .value = "ingest|version|date",
	 .help = "the order of the runs (default: as ingested, or as named)"},
	{.name = "from", .value = "TAG", .help = "the first run to show"},
	{.name = "to", .value = "TAG", .help = "the last run to show"},
	{.name = "top", .value = "N", .help = "print only the last N runs; 0 is all (default: 0)"},
	{.name = "scale",
	 .value = "median|total|none",
	 .help = "how the runs are made comparable: by the median row, by equal totals, or not at "
		 "all (default: median)"},
	{0},
};

/* The runs that the history is of. */
struct history_runs {
	struct store *store; /* NULL if they are loaded */
	struct run_headers headers;
	struct loaded_runs loaded;
	struct run_headers chosen; /* borrowed from one of those two */
};

static void history_runs_free(struct history_runs *runs)
{
	vec_free(&runs->chosen.runs);
	loaded_runs_free(&runs->loaded);
	run_headers_free(&runs->headers);
	store_close(runs->store);
}

/* The count if there is none. */
static size_t position_of(const struct run_headers *headers, const char *tag)
{
	size_t at = 0;
	while (at < headers->runs.count && !text_equal(headers->runs.items[at]->tag, tag))
		at++;
	return at;
}

/* Tags alone are served from the database, a few runs at a time. With a file, all are loaded. */
static struct error *choose_runs(struct invocation *call, const char *const *names, size_t count,
				 struct history_runs *runs)
{
	if (!count || store_exists(call->database)) {
		TRY(store_open(call->database, STORE_READ, &call->warnings, &runs->store));
		TRY(store_headers(runs->store, &runs->headers));
	}
	for (size_t i = 0; i < (count ? count : runs->headers.runs.count); i++) {
		size_t at = count ? position_of(&runs->headers, names[i]) : i;
		if (at < runs->headers.runs.count)
			vec_push(&runs->chosen.runs, runs->headers.runs.items[at]);
	}
	if (runs->chosen.runs.count < count) {
		store_close(STEAL(runs->store));
		TRY(load_runs(call, names, count, &runs->loaded));
		runs->chosen.runs.count = 0;
		vec_for_each(run, &runs->loaded.runs)
			vec_push(&runs->chosen.runs, *run);
		return NULL;
	}
	if (!runs->chosen.runs.count)
		return error_new(
			"%s: the database has no runs; add one with `hsdb ingest FILE --tag TAG`",
			call->database);
	for (const struct flag *flag = reading_flags; flag->name; flag++)
		if (flag_given(&call->arguments, flag->name))
			return error_new(
				"history: --%s says how to read a recording, but these runs are "
				"stored; leave it out, or name the recordings",
				flag->name);
	return NULL;
}

/* Leaves `*ret` alone if the flag was not given. */
static struct error *find_bound(const struct invocation *call, const char *flag,
				const struct run_headers *runs, size_t *ret)
{
	struct suggestion suggestion = {.typed = flag_value(&call->arguments, flag)};
	if (!suggestion.typed)
		return NULL;
	*ret = position_of(runs, suggestion.typed);
	if (*ret < runs->runs.count)
		return NULL;
	for (size_t i = 0; i < runs->runs.count; i++)
		suggestion_offer(&suggestion, runs->runs.items[i]->tag);
	if (suggestion.best)
		return error_new("%s: no such run for --%s; did you mean '%s'?", suggestion.typed,
				 flag, suggestion.best);
	return error_new("%s: no such run for --%s; `hsdb list` shows the tags", suggestion.typed,
			 flag);
}

static struct error *order_runs(const struct invocation *call, struct run_headers *runs,
				struct history_request *request)
{
	unsigned order = ORDER_INGEST;
	TRY(flag_choice(&call->arguments, "order", &order));
	if (flag_given(&call->arguments, "order"))
		runs_sort(runs, (enum run_order)order);
	request->runs = (const struct run *const *)runs->runs.items;
	request->run_count = runs->runs.count;
	request->last = request->run_count - 1;
	TRY(find_bound(call, "from", runs, &request->first));
	TRY(find_bound(call, "to", runs, &request->last));
	if (request->first > request->last)
		return error_new(
			"%s: it comes after %s; swap --from and --to, or choose another --order",
			request->runs[request->first]->tag, request->runs[request->last]->tag);
	return NULL;
}

static struct error *find_chain(struct invocation *call, struct history_runs *runs,
				const char *prefix, uint64_t *ret)
{
	if (runs->store)
		return chain_lookup_stored(runs->store, &runs->chosen, prefix, ret);
	TRY(load_views(call, NULL, &runs->loaded));
	struct error *first_error = chain_lookup_in_view(runs->loaded.views.items[0], prefix, ret);
	for (size_t i = 1; first_error && i < runs->loaded.views.count; i++) {
		struct error *error =
			chain_lookup_in_view(runs->loaded.views.items[i], prefix, ret);
		error_destroy(error ? error : STEAL(first_error));
	}
	return first_error;
}

static struct error *run_history(struct invocation *call)
{
	const struct arguments *arguments = &call->arguments;
	unsigned scale = SCALE_MEDIAN;
	TRY(flag_choice(arguments, "scale", &scale));
	struct history_request request = {
		.symbol = flag_value(arguments, "symbol"),
		.event = flag_value(arguments, "event"),
		.scale = (enum scale_mode)scale,
	};
	size_t ids = request.symbol ? 0 : 1;
	if (arguments->operands.count < ids)
		return error_new("history: nothing to follow; give a chain id, or --symbol NAME");
	TRY(parse_selection(call, 0, &request.selection));

	CLEANUP(history_runs_free) struct history_runs runs = {0};
	TRY(choose_runs(call, arguments->operands.items + ids, arguments->operands.count - ids,
			&runs));
	request.store = runs.store;
	TRY(order_runs(call, &runs.chosen, &request));
	if (ids)
		TRY(find_chain(call, &runs, arguments->operands.items[0], &request.id));

	CLEANUP(history_destroyp) struct history *history = NULL;
	TRY(history_create(&request, &call->warnings, &history));
	if (call->out.format == FORMAT_TEXT)
		history_text(history, &call->out);
	else
		history_data(history, &call->out);
	return NULL;
}

const struct command history_command = {
	.name = "history",
	.operands = "{ID | --symbol NAME} [TAG|FILE...]",
	.summary = "follow a chain or a function through all runs, and find where it changed",
	.description =
		"Shows a chain in every run, or in those named: its id there, its status against "
		"the "
		"previous run that has it, its hits and cycles, and the spread of repeats. It is "
		"followed both ways from the first run that has the id, through shifted lines, "
		"renames and edits. Any unique prefix of four or more digits names a chain.\n\n"
		"A change point is a run from which the cycles, or the scaled events, stay at a "
		"new "
		"level. A share that only fell because something else grew is not one.",
	.example = "hsdb history 5c1f\n"
		   "hsdb history --symbol compute_flag --order version --from v3",
	.max_operands = SIZE_MAX,
	.flags = {history_flags, query_flags, reading_flags},
	.run = run_history,
};
