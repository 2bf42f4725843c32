/* hsdb history: a chain or a function through all runs. */
#include <unistd.h>

#include "base/text.h"
#include "query/history/fleet.h"
#include "query/history/overview_writers.h"
#include "query/history/render.h"
#include "query/view/event.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"
#include "tools/measure/child.h"

enum { CHART_ROWS = 40 };

static const struct flag history_flags[] = {
	{.name = "symbol", .value = "NAME", .help = "follow a function in place of a chain"},
	{.name = "from", .value = "TAG", .help = "the first run to show"},
	{.name = "to", .value = "TAG", .help = "the last run to show"},
	{.name = "top",
	 .value = "N",
	 .help = "print only the last N runs of a chain or function, or chart about N totals; 0 is "
		 "all (default: all, or 40)"},
	{.name = "own",
	 .value = "GLOB",
	 .help = "the source paths or modules that are own code, as for explain (repeatable)"},
	{.name = "scale",
	 .value = "median|total|none",
	 .help = "how the runs are made comparable: by the median row, by equal totals, or not at "
		 "all (default: median)"},
	{.name = "fleet",
	 .value = "COMMAND",
	 .help = "ask ClickHouse through this client, such as 'clickhouse-client -h HOST', in "
		 "place of the database"},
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

/* What could be a chain's id is one, even if it is a tag too. */
static struct error *names_a_run(struct invocation *call, const char *name, bool *ret)
{
	if (is_id_prefix(name))
		return NULL;
	*ret = access(name, F_OK) == 0;
	CLEANUP(store_closep) struct store *store = NULL;
	if (*ret || !store_exists(call->database))
		return NULL;
	TRY(store_open(call->database, STORE_READ, &call->warnings, &store));
	return store_has_run(store, name, ret);
}

static struct error *show_overview(struct invocation *call, const struct history_request *request,
				   const char *note)
{
	struct run_set *set = request->runs;
	const char *wanted = request->wanted.event, *event = NULL;
	for (size_t i = request->last; !event; i--) {
		struct error *missing = event_choose(run_set_run(set, i), wanted, &event);
		if (missing && i == request->first)
			return missing;
		error_destroy(missing);
	}
	run_set_keep_range(set, request->first, request->last);
	run_set_choose_event(set, (struct event_choice){.name = wanted ? wanted : event});
	CLEANUP(overview_destroyp) struct overview *overview = NULL;
	TRY(overview_create(set, &(struct overview_options){request->scale, request->explaining},
			    &call->warnings, &overview));
	if (note)
		vec_push(&overview->notes, arena_printf(&call->arena, "T%s.", note + 1));
	uint64_t rows = CHART_ROWS;
	TRY(flag_count(&call->arguments, "top", 0, UINT32_MAX, &rows));
	if (call->out.format == FORMAT_TEXT)
		overview_text(overview, (size_t)rows, request->context, &call->out);
	else
		overview_data(overview, request->context, &call->out);
	return NULL;
}

static struct error *show_subject(struct invocation *call, const struct history_request *request,
				  struct fleet *fleet)
{
	CLEANUP(history_destroyp) struct history *history = NULL;
	TRY(fleet ? history_of_fleet(request, fleet, &history)
		  : history_create(request, &call->warnings, &history));
	if (call->out.format == FORMAT_TEXT)
		history_text(history, &call->out);
	else
		history_data(history, &call->out);
	return NULL;
}

static struct error *parse_request(struct invocation *call, struct history_request *request)
{
	const struct arguments *arguments = &call->arguments;
	unsigned scale = SCALE_MEDIAN;
	TRY(flag_choice(arguments, "scale", &scale));
	request->scale = (enum scale_mode)scale;
	TRY(parse_selection(call, 0, &request->selection));
	request->explaining.selection = request->selection;
	request->explaining.own =
		flag_values(arguments, "own", &call->arena, &request->explaining.own_count);
	request->wanted = (struct wanted){
		.symbol = flag_value(arguments, "symbol"),
		.dsos = request->selection.dsos,
		.event = flag_value(arguments, "event"),
	};
	request->context =
		(struct command_context){flag_value(arguments, "db"), request->wanted.event};
	if (request->wanted.symbol || !arguments->operands.count)
		return NULL;
	bool is_run = false;
	if (!flag_given(arguments, "fleet"))
		TRY(names_a_run(call, arguments->operands.items[0], &is_run));
	request->wanted.id = is_run ? NULL : arguments->operands.items[0];
	return NULL;
}

/* The query goes to its standard input, where no shell sees it. */
static struct error *ask_client(const char *command, const char *query, struct buffer *answer)
{
	struct supervisor supervisor = {0};
	TRY(relay_open(&supervisor.relay));
	CLEANUP(child_free)
	struct child child = {WORDS("sh", "-c", command), .keep = OUTPUT_APART, .input = query};
	struct error *error = child_run(&supervisor, &child);
	relay_close(&supervisor.relay);
	if (supervisor.signal)
		raise(supervisor.signal);
	buffer_add(answer, child.output.data, child.output.size);
	if (error || !child.status)
		return error;
	/* The command is not repeated, as it may hold a password. */
	CLEANUP(buffer_free) struct buffer said = {0};
	buffer_text(&child.log);
	char *rest = child.log.data;
	for (const char *line; said.size < 400 && (line = take_line(&rest));)
		buffer_printf(&said, "%s%.400s", said.size ? " " : "", line);
	return error_new("--fleet: the client failed (%s); check the command, and that every shard "
			 "is up and has hsdb's schema.sql",
			 said.size ? buffer_text(&said) : "without a message");
}

static struct error *show_fleet(struct invocation *call, struct history_request *request)
{
	const struct arguments *arguments = &call->arguments;
	if (arguments->operands.count != !request->wanted.symbol)
		return error_new(
			"--fleet: it follows one chain or function through all runs; give "
			"an id or --symbol, and choose runs with --from, --to and --where");
	TRY(refuse_flags(arguments, reading_flags,
			 "a fleet's runs are read already; drop --fleet"));
	TRY(refuse_flags(arguments,
			 (const struct flag[]){{.name = "own"},
					       {.name = "symbols"},
					       {.name = request->wanted.id ? "dsos" : NULL},
					       {0}},
			 "a fleet has no findings or sites to choose among; drop --fleet"));
	CLEANUP(fleet_free)
	struct fleet fleet = {ask_client, .client = flag_value(arguments, "fleet")};
	fleet.conditions = flag_values(arguments, "where", &call->arena, &fleet.condition_count);
	TRY(fleet_open(&fleet, request->runs));
	TRY(order_runs(call, request->runs));
	TRY(find_bounds(call, request));
	return show_subject(call, request, &fleet);
}

static struct error *run_history(struct invocation *call)
{
	CLEANUP(run_set_free) struct run_set set = {0};
	struct history_request request = {.runs = &set};
	TRY(parse_request(call, &request));
	if (flag_given(&call->arguments, "fleet"))
		return show_fleet(call, &request);
	size_t ids = request.wanted.id ? 1 : 0, named = call->arguments.operands.count - ids;
	bool has_subject = ids || request.wanted.symbol;
	TRY(open_runs(call, call->arguments.operands.items + ids, named, &set));
	TRY(refuse_reading_flags(call, &set));
	TRY(choose_runs(call, &set));
	bool is_free = !named && !flag_given(&call->arguments, "from") &&
		       !flag_given(&call->arguments, "to");
	const char *note = tell_of_workloads(call, &set, is_free && !has_subject);
	TRY(find_bounds(call, &request));
	return has_subject ? show_subject(call, &request, NULL)
			   : show_overview(call, &request, note);
}

const struct command history_command = {
	.name = "history",
	.operands = "[ID | --symbol NAME] [TAG|FILE...]",
	.summary = "find what changed over all runs, and when; or follow one chain or function",
	.description =
		"Charts each run's total, and lists every step and slow drift with the findings "
		"behind it, and its range of commits if the runs have a commit in their --meta.\n\n"
		"With an id or --symbol, it shows that chain or function in every run: its status "
		"against the previous run that has it, its hits and cycles, and the spread of "
		"repeats. It is followed both ways from the first run that has it, through shifted "
		"lines, renames and edits. Any unique prefix of four or more digits names a "
		"chain.\n\n"
		"A change point is a run from which the cycles, or the scaled events, stay at a "
		"new level. A share that only fell because something else grew is not one.",
	.example = "hsdb history --where bench=parse\n"
		   "hsdb history 5c1f\n"
		   "hsdb history --symbol compute_flag --order version --from v3",
	.max_operands = SIZE_MAX,
	.flags = {history_flags, choosing_flags, query_flags, reading_flags},
	.run = run_history,
};
