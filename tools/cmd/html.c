/* hsdb html: runs as one page. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "query/html/page.h"
#include "query/print/wording.h"
#include "query/view/event.h"
#include "query/view/run_order.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag html_flags[] = {
	{.name = "output",
	 .letter = 'o',
	 .value = "FILE",
	 .help = "where the page goes; - is stdout (required)"},
	{.name = "title", .value = "TEXT", .help = "the page's heading"},
	{.name = "order",
	 .value = "ingest|version|date",
	 .help = "the order of the runs, where none is named (default: ingest)"},
	{.name = "event",
	 .letter = 'e',
	 .value = "EVENT",
	 .help = "the event to show (default: the last run's busiest)"},
	{.name = "dsos",
	 .letter = 'd',
	 .value = "NAME,...",
	 .help = "only chains in these shared objects"},
	{.name = "symbols",
	 .letter = 'S',
	 .value = "NAME,...",
	 .help = "only chains in these functions"},
	{.name = "top",
	 .value = "N",
	 .help = "at most N chains, whatever the size; 0 is all (default: 300, or what fits 5 MB)"},
	{.name = "percent-limit",
	 .value = "PERCENT",
	 .help = "leave out chains with fewer hits than this in every run"},
	{.name = "scale",
	 .value = "median|total|none",
	 .help = "how verdicts make the runs comparable (default: median)"},
	{0},
};

/* A stored run's header, or a whole recording, which is kept since it may have been a pipe. */
struct input {
	const struct run *run;
	bool stored;
};

struct inputs {
	struct store *store; /* stays open, so that every pass sees the same runs; or NULL */
	struct run_headers headers;
	struct loaded_runs recordings;
	VEC(struct input) list;
	const char *event;
	VEC(const char *) notes;
	struct warnings *warnings;
};

static void inputs_free(struct inputs *inputs)
{
	store_close(inputs->store);
	run_headers_free(&inputs->headers);
	loaded_runs_free(&inputs->recordings);
	vec_free(&inputs->list);
	vec_free(&inputs->notes);
}

static struct error *open_input(void *context, size_t index, struct open_run *ret)
{
	struct inputs *inputs = context;
	const struct input *input = &inputs->list.items[index];
	if (input->stored)
		TRY(store_load(inputs->store, input->run->tag, &ret->owned));
	TRY(view_create(input->stored ? ret->owned : input->run, inputs->event, &ret->view));
	warn_of_missing_recordings(ret->view, inputs->warnings);
	return view_require_chains(ret->view);
}

/* The database is closed again, since load_runs() opens it itself. */
static struct error *read_headers(struct invocation *call, struct inputs *inputs)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_READ, &call->warnings, &store));
	return store_headers(store, &inputs->headers);
}

/* One stored run goes through load_runs(), which refuses the flags that cannot apply to it. */
static struct error *open_store(struct invocation *call, struct inputs *inputs)
{
	vec_for_each(input, &inputs->list) {
		if (input->stored) {
			CLEANUP(loaded_runs_free) struct loaded_runs trial = {0};
			TRY(load_runs(call, &input->run->tag, 1, &trial));
			return store_open(call->database, STORE_READ, &call->warnings,
					  &inputs->store);
		}
	}
	return NULL;
}

static const struct run *find_header(const struct run_headers *headers, const char *tag)
{
	for (size_t i = 0; i < headers->runs.count; i++)
		if (strcmp(headers->runs.items[i]->tag, tag) == 0)
			return headers->runs.items[i];
	return NULL;
}

static struct error *add_named_run(struct invocation *call, const char *name, struct inputs *inputs)
{
	const struct run *header = find_header(&inputs->headers, name);
	if (header) {
		vec_push(&inputs->list, (struct input){header, true});
		return NULL;
	}
	struct loaded_runs *recordings = &inputs->recordings;
	TRY(load_runs(call, &name, 1, recordings));
	vec_push(&inputs->list,
		 (struct input){recordings->runs.items[recordings->runs.count - 1], false});
	return NULL;
}

static struct error *add_named_runs(struct invocation *call, struct inputs *inputs)
{
	const struct arguments *arguments = &call->arguments;
	if (flag_given(arguments, "order"))
		return error_new("html: runs that are named keep their order; leave out --order");
	if (arguments->operands.count > PAGE_MAX_RUNS)
		return error_new("html: a page holds at most %d runs; name fewer", PAGE_MAX_RUNS);
	if (store_exists(call->database))
		TRY(read_headers(call, inputs));
	for (size_t i = 0; i < arguments->operands.count; i++)
		TRY(add_named_run(call, arguments->operands.items[i], inputs));
	const struct run *last = inputs->list.items[inputs->list.count - 1].run;
	return inputs->event ? NULL : event_choose(last, NULL, &inputs->event);
}

/* The name of the run's event, as event_choose() finds it, if that has chains; else NULL. */
static const char *event_with_chains(const struct run *run, const char *wanted)
{
	const char *name;
	CLEANUP(error_destroyp) struct error *missing = event_choose(run, wanted, &name);
	for (size_t i = 0; !missing && i < run->profile_count; i++) {
		const struct profile *profile = &run->profiles[i];
		size_t event = event_find(profile, name);
		if (event < profile->event_count && profile->events[event].stack_mode == STACKS_ALL)
			return name;
	}
	return NULL;
}

static void add_note(struct invocation *call, struct inputs *inputs, const char *note)
{
	vec_push(&inputs->notes, note);
	warnings_add(&call->warnings, "%s: %s", call->database, note);
}

static struct error *add_all_runs(struct invocation *call, struct inputs *inputs)
{
	unsigned order = ORDER_INGEST;
	TRY(flag_choice(&call->arguments, "order", &order));
	TRY(read_headers(call, inputs));
	runs_sort(&inputs->headers, (enum run_order)order);
	struct run *const *runs = inputs->headers.runs.items;
	size_t count = inputs->headers.runs.count;
	for (size_t i = count; !inputs->event && i--;)
		inputs->event = event_with_chains(runs[i], NULL);
	for (size_t i = 0; i < count; i++)
		if (event_with_chains(runs[i], inputs->event))
			vec_push(&inputs->list, (struct input){runs[i], true});
	if (!inputs->list.count)
		return error_new("%s: no run has branch stacks%s; record with `hsdb record` or "
				 "`perf record -b`, and ingest that",
				 call->database, inputs->event ? " of that event" : "");

	if (inputs->list.count < count)
		add_note(call, inputs,
			 arena_printf(
				 &call->arena,
				 "%zu of %zu runs have no branch stacks of '%s', and are left out",
				 count - inputs->list.count, count, inputs->event));
	if (inputs->list.count > PAGE_MAX_RUNS) {
		size_t early = inputs->list.count - PAGE_MAX_RUNS;
		memmove(inputs->list.items, inputs->list.items + early,
			PAGE_MAX_RUNS * sizeof *inputs->list.items);
		inputs->list.count = PAGE_MAX_RUNS;
		add_note(call, inputs,
			 arena_printf(&call->arena,
				      "a page holds %d runs, so the %zu before them are left out",
				      PAGE_MAX_RUNS, early));
	}
	return NULL;
}

static struct error *parse_options(struct invocation *call, struct page_options *options)
{
	unsigned scale = SCALE_MEDIAN;
	TRY(flag_choice(&call->arguments, "scale", &scale));
	options->scale = (enum scale_mode)scale;
	options->event = flag_value(&call->arguments, "event");
	options->title = flag_value(&call->arguments, "title");
	options->byte_limit = flag_given(&call->arguments, "top") ? 0 : PAGE_BYTES;
	return parse_selection(call, PAGE_CHAINS, &options->selection);
}

static struct error *run_html(struct invocation *call)
{
	const char *path = flag_value(&call->arguments, "output");
	if (!path)
		return error_new("html: no file to write; name one with -o, as in -o report.html");
	struct page_options options = {0};
	TRY(parse_options(call, &options));

	CLEANUP(inputs_free)
	struct inputs inputs = {.event = options.event, .warnings = &call->warnings};
	TRY(call->arguments.operands.count ? add_named_runs(call, &inputs)
					   : add_all_runs(call, &inputs));
	TRY(open_store(call, &inputs));
	options.notes = inputs.notes.items;
	options.note_count = inputs.notes.count;
	struct run_source source = {inputs.list.count, open_input, &inputs};
	CLEANUP(page_free) struct page page = {0};
	TRY(page_create(&source, &options, &call->warnings, &page));

	if (strcmp(path, "-") == 0) {
		buffer_add(&call->out.text, page.html.data, page.html.size);
		return NULL;
	}
	if (!file_replace(path, &page.html))
		return error_os(errno, path, "name a file that can be written with -o");
	invocation_flush_warnings(call);
	notice("%s: %zu run%s, %zu of %zu chains, %zu kB", path, source.count, plural(source.count),
	       page.chains, page.all_chains, (page.html.size + 500) / 1000);
	return NULL;
}

const struct command html_command = {
	.name = "html",
	.operands = "[TAG|FILE...]",
	.summary = "write the runs as one self-contained page",
	.description =
		"Writes one HTML file that needs no network or server. It opens on the biggest "
		"significant changes between the last two runs, and the reader can pick any "
		"other two. It charts the hottest chains across all runs, and sets each "
		"chain's old and new source and instructions side by side.\n\n"
		"With no operands it has all the runs of the database, up to the last 200.",
	.example = "hsdb html -o report.html\n"
		   "hsdb html main pr-1234 -o report.html --title 'Parser benchmark'",
	.max_operands = SIZE_MAX,
	.flags = {html_flags, reading_flags},
	.run = run_html,
};
