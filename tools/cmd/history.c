/* hsdb history: a chain or a function through all runs. */
#include "base/text.h"
#include "query/history/render.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag history_flags[] = {
	{.name = "symbol", .value = "NAME", .help = "follow a function in place of a chain"},
	{.name = "from", .value = "TAG", .help = "the first run to show"},
	{.name = "to", .value = "TAG", .help = "the last run to show"},
	{.name = "top", .value = "N", .help = "print only the last N runs; 0 is all (default: 0)"},
	{.name = "scale",
	 .value = "median|total|none",
	 .help = "how the runs are made comparable: by the median row, by equal totals, or not at "
		 "all (default: median)"},
	{0},
};

/* The count if there is none. */
static size_t position_of(const struct run_headers *headers, const char *tag)
{
	size_t at = 0;
	while (at < headers->runs.count && !text_equal(headers->runs.items[at]->tag, tag))
		at++;
	return at;
}

/* Stored runs were read when they were ingested. */
static struct error *refuse_reading_flags(const struct invocation *call, const struct run_set *set)
{
	for (size_t i = 0; i < run_set_count(set); i++)
		if (!run_set_store(set, i))
			return NULL;
	for (const struct flag *flag = reading_flags; flag->name; flag++)
		if (flag_given(&call->arguments, flag->name))
			return error_new("history: --%s says how to read a recording, but these "
					 "runs are stored; leave it out, or name the recordings",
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

static struct error *find_bounds(const struct invocation *call, struct history_request *request)
{
	const struct run_set *set = request->runs;
	request->last = run_set_count(set) - 1;
	TRY(find_bound(call, "from", &set->list, &request->first));
	TRY(find_bound(call, "to", &set->list, &request->last));
	request->wanted.start = request->first;
	if (request->first > request->last)
		return error_new(
			"%s: it comes after %s; swap --from and --to, or choose another --order",
			run_set_run(set, request->first)->tag,
			run_set_run(set, request->last)->tag);
	return NULL;
}

static struct error *run_history(struct invocation *call)
{
	const struct arguments *arguments = &call->arguments;
	unsigned scale = SCALE_MEDIAN;
	TRY(flag_choice(arguments, "scale", &scale));
	CLEANUP(run_set_free) struct run_set set = {0};
	struct history_request request = {.runs = &set, .scale = (enum scale_mode)scale};
	TRY(parse_selection(call, 0, &request.selection));
	const char *symbol = flag_value(arguments, "symbol");
	size_t ids = symbol ? 0 : 1;
	if (arguments->operands.count < ids)
		return error_new("history: nothing to follow; give a chain id, or --symbol NAME");
	request.wanted = (struct wanted){
		.id = ids ? arguments->operands.items[0] : NULL,
		.symbol = symbol,
		.dsos = request.selection.dsos,
		.event = flag_value(arguments, "event"),
	};
	TRY(open_runs(call, arguments->operands.items + ids, arguments->operands.count - ids,
		      &set));
	TRY(refuse_reading_flags(call, &set));
	TRY(choose_runs(call, &set));
	tell_of_workloads(call, &set, false);
	TRY(find_bounds(call, &request));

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
	.flags = {history_flags, choosing_flags, query_flags, reading_flags},
	.run = run_history,
};
