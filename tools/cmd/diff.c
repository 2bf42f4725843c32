/* hsdb diff: compares runs by function, by chain or by block. */
#include <string.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "base/text.h"
#include "query/diff/blocks.h"
#include "query/diff/cancelling.h"
#include "query/diff/functions.h"
#include "query/diff/streams.h"
#include "query/series/series_diff.h"
#include "query/view/event.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

/* Bits, so that a set of them fits in one value. */
enum diff_mode { BY_FUNCTION = 1, BY_STREAM = 2, BY_BLOCK = 4, BY_CYCLES = 8 };

enum { LARGEST_WEIGHT = 1000000000 };

static const struct flag diff_flags[] = {
	{"stream", 0, NULL, "compare chains", NULL},
	{"blocks", 0, NULL, "compare blocks", NULL},
	{"basic-block", 0, NULL, "compare the cycles of blocks, by function: -c cycles", NULL},
	{"compute", 'c', "delta-abs|delta|ratio|wdiff:W1,W2|cycles", "how to compare", NULL},
	{"cycles-hist", 0, NULL, "with -c cycles, add their spread and a histogram", NULL},
	{"sort", 's', "symbol|dso|srcline,...", "what makes a row (default: dso,symbol)", NULL},
	{"order", 'o', "N", "sort by the column of run N; 0 is the baseline", NULL},
	{"baseline-only", 'b', NULL, "only rows that the first run shares with another", NULL},
	{"significant", 0, NULL, "only rows that differ by more than noise", NULL},
	{"period", 'p', NULL, "show each run's events", NULL},
	{"formula", 'F', NULL, "show how each figure is computed", NULL},
	{"percentage", 0, "absolute|relative", "shares of the whole run, or of what is selected",
	 NULL},
	{"field-separator", 't', "TEXT", "separate the cells of a table, without padding", NULL},
	{"verbose", 'v', NULL, "with --stream, annotate branches and list all edits", NULL},
	{"quiet", 'q', NULL, "print rows only, and no warnings", NULL},
	{"force", 'f', NULL, "accepted as in perf; hsdb does not check who owns a file", NULL},
	{0},
};

struct diff_request {
	enum diff_mode mode;
	const char *const *names;
	size_t count;
	struct diff_layout layout;
	struct comparison_options comparing;
	struct overhead_options overhead;
	size_t cancelling_run; /* found meanwhile: a later run whose top rows cancel out, or 0 */
};

static bool parse_weight(const char *text, uint64_t *ret)
{
	return text_to_u64(text, ret) && *ret >= 1 && *ret <= LARGEST_WEIGHT;
}

static struct error *parse_weights(const char *method, uint64_t weights[2])
{
	AUTO_FREE char *copy = xstrdup(method + strlen("wdiff"));
	char *comma = strchr(copy, ',');
	if (comma)
		*comma = '\0';
	if (*copy == ':' && comma && parse_weight(copy + 1, &weights[0]) &&
	    parse_weight(comma + 1, &weights[1]))
		return NULL;
	return error_new("-c %s: needs two weights from 1 to %d; write them as in wdiff:1,2",
			 method, LARGEST_WEIGHT);
}

static struct error *parse_compute(const char *method, struct overhead_options *options)
{
	if (text_starts_with(method, "wdiff")) {
		options->compute = COMPUTE_WDIFF;
		return parse_weights(method, options->weights);
	}
	for (options->compute = COMPUTE_DELTA_ABS; options->compute < COMPUTE_WDIFF;
	     options->compute++)
		if (text_equal(method, compute_name(options->compute)))
			return NULL;
	return error_new(
		"-c %s: no such method; use delta-abs, delta, ratio, wdiff:W1,W2 or cycles",
		method);
}

static struct error *add_sort_key(const char *word, struct overhead_options *options)
{
	enum sort_key key = KEY_DSO;
	while (key < KEY_COUNT && !text_equal(word, sort_key_name(key)))
		key++;
	if (text_equal(word, "sym"))
		key = KEY_SYMBOL;
	if (key == KEY_COUNT)
		return error_new("--sort: '%s' is not a key; use symbol, dso or srcline", word);
	for (size_t i = 0; i < options->key_count; i++)
		if (options->keys[i] == key)
			return NULL;
	options->keys[options->key_count++] = key;
	return NULL;
}

static struct error *parse_overhead(struct invocation *call, struct diff_request *request)
{
	const struct arguments *arguments = &call->arguments;
	struct overhead_options *options = &request->overhead;
	const char *method = flag_value(arguments, "compute");
	if (method)
		TRY(parse_compute(method, options));
	const char *given = flag_list(arguments, "sort", &call->arena);
	for (char *keys = arena_strdup(&call->arena, given ? given : "dso,symbol"); keys;)
		TRY(add_sort_key(strsep(&keys, ","), options));

	uint64_t order = 1;
	unsigned percentage = 0;
	TRY(flag_count(arguments, "order", 0, request->count - 1, &order));
	TRY(flag_choice(arguments, "percentage", &percentage));
	options->order = (size_t)order;
	options->ordered =
		flag_given(arguments, "order") ||
		(options->compute != COMPUTE_DELTA_ABS && call->out.format == FORMAT_TEXT);
	options->relative = percentage == 1;
	options->baseline_only = request->layout.baseline_only;
	options->significant_only = request->layout.significant_only;
	options->scale = request->comparing.scale;
	options->selection = request->comparing.selection;
	return NULL;
}

static struct error *parse_mode(const struct arguments *arguments, enum diff_mode *ret)
{
	const char *method = flag_value(arguments, "compute");
	bool cycles = text_equal(method, "cycles");
	TRY(flags_exclusive(arguments,
			    (const char *const[]){"stream", "blocks", "basic-block", NULL}));
	*ret = flag_given(arguments, "stream")			? BY_STREAM
	       : flag_given(arguments, "blocks")		? BY_BLOCK
	       : cycles || flag_given(arguments, "basic-block") ? BY_CYCLES
								: BY_FUNCTION;
	if (method && *ret != (cycles ? BY_CYCLES : BY_FUNCTION))
		return error_new("-c %s: does not go with --%s; leave out one of them", method,
				 *ret == BY_STREAM  ? "stream"
				 : *ret == BY_BLOCK ? "blocks"
						    : "basic-block");
	return NULL;
}

/* Refuses a flag that the view would ignore. */
static struct error *check_flags_apply(const struct arguments *arguments, enum diff_mode mode)
{
	static const char functions[] = "the diff by function";
	static const char paired[] = "--stream, --blocks and -c cycles";
	static const struct {
		const char *flag;
		unsigned modes;
		const char *views;
	} limits[] = {
		{"sort", BY_FUNCTION, functions},
		{"order", BY_FUNCTION, functions},
		{"period", BY_FUNCTION, functions},
		{"formula", BY_FUNCTION, functions},
		{"percentage", BY_FUNCTION, functions},
		{"cycles-hist", BY_CYCLES, "-c cycles"},
		{"field-separator", BY_FUNCTION | BY_BLOCK | BY_CYCLES, "tables"},
		{"before", BY_STREAM | BY_BLOCK | BY_CYCLES, paired},
		{"after", BY_STREAM | BY_BLOCK | BY_CYCLES, paired},
		{"changed-func", BY_STREAM | BY_BLOCK | BY_CYCLES, paired},
	};
	for (size_t i = 0; i < ARRAY_COUNT(limits); i++)
		if (!(limits[i].modes & mode) && flag_given(arguments, limits[i].flag))
			return error_new(
				"--%s: applies only to %s; change the view, or leave it out",
				limits[i].flag, limits[i].views);
	return NULL;
}

static struct error *parse_layout(struct invocation *call, struct diff_request *request)
{
	const struct arguments *arguments = &call->arguments;
	struct diff_layout *layout = &request->layout;
	*layout = (struct diff_layout){
		.baseline_only = flag_given(arguments, "baseline-only"),
		.significant_only = flag_given(arguments, "significant"),
		.quiet = flag_given(arguments, "quiet"),
		.verbose = flag_given(arguments, "verbose"),
		.histograms = flag_given(arguments, "cycles-hist"),
		.periods = flag_given(arguments, "period"),
		.formulas = flag_given(arguments, "formula"),
		.separator = flag_value(arguments, "field-separator"),
	};
	if (text_equal(layout->separator, "") || text_equal(layout->separator, "."))
		return error_new("--field-separator: '%s' cannot separate cells; choose another",
				 layout->separator);
	/* -q and -t are for scripts, which would not notice that a table was cut. */
	size_t top = request->mode == BY_STREAM		  ? DEFAULT_TOP_CHAINS
		     : layout->quiet || layout->separator ? 0
							  : DEFAULT_TOP_ROWS;
	TRY(parse_selection(call, top, &request->comparing.selection));
	layout->top = request->comparing.selection.top;
	return NULL;
}

static struct error *parse_request(struct invocation *call, struct diff_request *request)
{
	const struct arguments *arguments = &call->arguments;
	request->names = arguments->operands.items;
	request->count = arguments->operands.count;
	if (request->count < 2) {
		const char **names = ARENA_NEW(&call->arena, const char *, 2);
		names[0] = "perf.data.old";
		names[1] = request->count ? request->names[0] : "perf.data";
		request->names = names;
		request->count = 2;
	}
	TRY(parse_mode(arguments, &request->mode));
	TRY(check_flags_apply(arguments, request->mode));
	TRY(parse_layout(call, request));
	TRY(parse_comparing(call, &request->comparing));
	request->comparing.subject = request->mode == BY_STREAM ? SUBJECT_CHAINS : SUBJECT_BLOCKS;
	return request->mode == BY_FUNCTION ? parse_overhead(call, request) : NULL;
}

static struct error *diff_pairs(struct invocation *call, struct diff_request *request,
				struct run_set *set)
{
	TRY(choose_event(call, NULL, set));
	for (size_t i = 0; i < request->count; i++)
		TRY(view_require_chains(set->bare[i]));
	CLEANUP(comparison_destroyp) struct comparison *comparison = NULL;
	TRY(comparison_of_series(set, &request->comparing, &call->warnings, &comparison));
	request->cancelling_run = comparison_cancelling_run(comparison);
	if (request->mode == BY_STREAM)
		return diff_streams_print(comparison, &request->layout, &call->out);
	return diff_blocks_print(comparison, request->mode == BY_CYCLES, &request->layout,
				 &call->out);
}

static bool is_task_filter(const struct flag *flag)
{
	return text_equal(flag->name, "comms") || text_equal(flag->name, "pid") ||
	       text_equal(flag->name, "tid");
}

static bool can_read_twice(const char *name)
{
	struct stat status;
	return !text_equal(name, "-") && (stat(name, &status) != 0 || !S_ISFIFO(status.st_mode));
}

/*
 * perf's absolute shares count the tasks that -C, --pid and --tid leave out. Ingest keeps nothing
 * of those, so this reads the runs once more without them. `whole` stays empty if there is no need.
 */
static struct error *load_all_tasks(struct invocation *call, const struct diff_request *request,
				    struct run_set *whole)
{
	struct arguments given = call->arguments;
	AUTO_FREE __typeof__(given.flags) kept = {0};
	vec_for_each(flag, &given.flags)
		if (!is_task_filter(flag->flag))
			vec_push(&kept, *flag);
	if (request->overhead.relative || kept.count == given.flags.count)
		return NULL;
	for (size_t i = 0; i < request->count; i++) {
		if (!can_read_twice(request->names[i])) {
			warnings_add(&call->warnings,
				     "%s: a pipe can be read only once, so shares are relative to "
				     "the chosen tasks; pass a file for absolute ones",
				     request->names[i]);
			return NULL;
		}
	}
	call->arguments.flags = kept;
	struct error *error = open_runs(call, request->names, request->count, whole);
	call->arguments = given;
	return error;
}

static struct error *diff_event(struct invocation *call, struct diff_request *request,
				const char *event, struct run_set *set, const struct run_set *whole)
{
	TRY(choose_event(call, event, set));
	struct overhead_options options = request->overhead;
	uint64_t *totals = ARENA_NEW(&call->arena, uint64_t, request->count);
	for (size_t i = 0; i < run_set_count(whole); i++) {
		CLEANUP(view_destroyp) struct view *view = NULL;
		TRY(view_create(run_set_run(whole, i), set->bare[i]->event, &view));
		totals[i] = view->events;
		options.totals = totals;
	}
	CLEANUP(overhead_destroyp) struct overhead *overhead = NULL;
	TRY(overhead_create(set, &options, &overhead));
	if (!request->cancelling_run)
		request->cancelling_run = overhead_cancelling_run(overhead);
	if (call->out.text.size)
		output_end_line(&call->out);
	diff_functions_print(overhead, &request->layout, &call->out);
	return NULL;
}

/* Adds the first run's events that all runs have, in the order recorded. */
static void find_shared_events(const struct run_set *set, struct intern *events)
{
	const struct run *first = run_set_run(set, 0);
	for (size_t i = 0; i < first->profile_count; i++) {
		const struct profile *profile = &first->profiles[i];
		for (size_t j = 0; j < profile->event_count; j++) {
			const char *name = event_default_name(&profile->events[j]);
			if (all_have_event(set, name))
				intern_text(events, name);
		}
	}
}

static struct error *diff_functions(struct invocation *call, struct diff_request *request,
				    struct run_set *set)
{
	CLEANUP(run_set_free) struct run_set whole = {0};
	TRY(load_all_tasks(call, request, &whole));
	const char *wanted = flag_value(&call->arguments, "event");
	CLEANUP(intern_free) struct intern events = {0};
	if (!wanted && call->out.format == FORMAT_TEXT)
		find_shared_events(set, &events);
	if (!events.entries.count)
		return diff_event(call, request, wanted, set, &whole);
	vec_for_each(event, &events.entries)
		TRY(diff_event(call, request, event->bytes, set, &whole));
	return NULL;
}

static void point_to_explain(struct invocation *call, const struct diff_request *request)
{
	struct arena *arena = &call->arena;
	output_printf(&call->out,
		      "# The top rows cancel out. For the net change: hsdb explain %s %s",
		      shell_word(arena, request->names[0]),
		      shell_word(arena, request->names[request->cancelling_run]));
	static const char *const kept[] = {"event", "scale", "db"};
	for (size_t i = 0; i < ARRAY_COUNT(kept); i++)
		if (flag_given(&call->arguments, kept[i]))
			output_printf(&call->out, " --%s %s", kept[i],
				      shell_word(arena, flag_value(&call->arguments, kept[i])));
	output_end_line(&call->out);
}

static struct error *run_diff(struct invocation *call)
{
	struct diff_request request = {0};
	TRY(parse_request(call, &request));
	CLEANUP(run_set_free) struct run_set set = {0};
	call->needs_no_calls = true;
	TRY(open_runs(call, request.names, request.count, &set));
	TRY(request.mode == BY_FUNCTION ? diff_functions(call, &request, &set)
					: diff_pairs(call, &request, &set));
	if (request.layout.quiet)
		warnings_free(&call->warnings);
	else if (request.cancelling_run && call->out.format == FORMAT_TEXT &&
		 !request.layout.separator)
		point_to_explain(call, &request);
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.operands = "[[A] B [C...]]",
	.summary = "compare runs by function, by chain or by block",
	.description =
		"Compares each later run with the first, and tells every row's change from noise. "
		"A run is a tag or a recording's path. With no operand it compares perf.data.old "
		"with perf.data, and with one, perf.data.old with that.\n"
		"\n"
		"By default rows are functions, with the figures of perf diff. --stream shows the "
		"chains that moved, side by side, with * on edited lines. --blocks and -c cycles "
		"show blocks, paired by their source.",
	.example = "hsdb diff v1 v2 --stream\n"
		   "hsdb diff v1 v2 v3 -c ratio\n"
		   "hsdb diff old.data new.data --blocks --before old/src --after new/src",
	.max_operands = SIZE_MAX,
	.flags = {diff_flags, query_flags, comparing_flags, reading_flags},
	.run = run_diff,
};
