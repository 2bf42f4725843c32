/* hsdb html: runs as one page. */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "query/html/page.h"
#include "query/print/wording.h"
#include "query/series/notes.h"
#include "query/view/event.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag html_flags[] = {
	{.name = "output",
	 .letter = 'o',
	 .value = "FILE",
	 .help = "where the page goes; - is stdout (required)"},
	{.name = "title", .value = "TEXT", .help = "the page's heading"},
	{.name = "event",
	 .letter = 'e',
	 .value = "EVENT",
	 .help = "the event to show (default: the last run's busiest)"},
	{.name = "dsos",
	 .letter = 'd',
	 .value = "NAME,...",
	 .help = "only findings and chains in these shared objects"},
	{.name = "symbols",
	 .letter = 'S',
	 .value = "NAME,...",
	 .help = "only findings and chains in these functions"},
	{.name = "own",
	 .value = "GLOB",
	 .help = "the source paths or modules that are own code, as for explain (repeatable)"},
	{.name = "top",
	 .value = "N",
	 .help = "at most N chains, whatever the size; 0 is all (default: 300, or what fits 5 MB)"},
	{.name = "percent-limit",
	 .value = "PERCENT",
	 .help = "leave out what has fewer hits than this in every run"},
	{.name = "scale",
	 .value = "median|total|none",
	 .help = "how verdicts make the runs comparable (default: median)"},
	{0},
};

static bool has_event(const struct run *run, const void *event)
{
	CLEANUP(view_destroyp) struct view *view = view_create_bare(run, event);
	return view != NULL;
}

/* Keeps the runs that have `*event`, which it sets if that is NULL. */
static struct error *keep_runs_with_event(struct invocation *call, struct run_set *set,
					  const char **event, text_vec *notes)
{
	size_t count = run_set_count(set), last = count - 1;
	while (last && *event && !has_event(run_set_run(set, last), *event))
		last--;
	const char *name;
	TRY(event_choose(run_set_run(set, last), *event, &name));
	*event = *event ? *event : name;
	run_set_filter(set, has_event, *event);
	if (run_set_count(set) < count) {
		const char *note = arena_printf(
			&call->arena, "%zu of %zu runs lack the event '%s', and are left out",
			count - run_set_count(set), count, *event);
		vec_push(notes, note);
		warnings_add(&call->warnings, "%s: %s", call->database, note);
	}
	return NULL;
}

/* Sets `*event` if that is NULL. */
static struct error *open_page_runs(struct invocation *call, const char **event,
				    struct run_set *set, text_vec *notes)
{
	const struct arguments *arguments = &call->arguments;
	bool are_named = arguments->operands.count > 0;
	if (are_named && flag_given(arguments, "order"))
		return error_new("html: runs that are named keep their order; leave out --order");
	TRY(open_runs(call, arguments->operands.items, arguments->operands.count, set));
	TRY(choose_runs(call, set));
	const char *note = tell_of_workloads(call, set, !are_named);
	if (note)
		vec_push(notes, note);
	if (!are_named)
		TRY(keep_runs_with_event(call, set, event, notes));
	if (!*event)
		TRY(event_choose(run_set_run(set, run_set_count(set) - 1), NULL, event));
	run_set_choose_event(set, (struct event_choice){.name = *event});
	for (size_t i = 0; i < run_set_count(set); i++) {
		const char *name;
		TRY(event_choose(run_set_run(set, i), *event, &name));
		warn_of_missing_recordings(set->bare[i], &call->warnings);
	}
	return NULL;
}

static struct error *parse_options(struct invocation *call, struct page_options *options)
{
	unsigned scale = SCALE_MEDIAN;
	TRY(flag_choice(&call->arguments, "scale", &scale));
	options->scale = (enum scale_mode)scale;
	options->context = (struct command_context){flag_value(&call->arguments, "db"),
						    flag_value(&call->arguments, "event")};
	options->title = flag_value(&call->arguments, "title");
	options->byte_limit = flag_given(&call->arguments, "top") ? 0 : PAGE_BYTES;
	TRY(parse_selection(call, PAGE_CHAINS, &options->selection));
	options->explaining.selection = options->selection;
	options->explaining.own =
		flag_values(&call->arguments, "own", &call->arena, &options->explaining.own_count);
	return NULL;
}

static struct error *run_html(struct invocation *call)
{
	const char *path = flag_value(&call->arguments, "output");
	if (!path)
		return error_new("html: no file to write; name one with -o, as in -o report.html");
	struct page_options options = {0};
	TRY(parse_options(call, &options));

	CLEANUP(run_set_free) struct run_set set = {0};
	AUTO_FREE text_vec notes = {0};
	const char *event = options.context.event;
	TRY(open_page_runs(call, &event, &set, &notes));
	options.notes = notes.items;
	options.note_count = notes.count;
	CLEANUP(page_free) struct page page = {0};
	TRY(page_create(&set, event, &options, &call->warnings, &page));

	if (strcmp(path, "-") == 0) {
		buffer_add(&call->out.text, page.html.data, page.html.size);
		return NULL;
	}
	if (!file_replace(path, &page.html))
		return error_os(errno, path, "name a file that can be written with -o");
	invocation_flush_warnings(call);
	const char *chains = page.all_chains ? arena_printf(&call->arena, "%zu of %zu chains, ",
							    page.chains, page.all_chains)
					     : "";
	notice("%s: %zu run%s, %zu change point%s, %s%zu kB", path, run_set_count(&set),
	       plural(run_set_count(&set)), page.changes, plural(page.changes), chains,
	       (page.html.size + 500) / 1000);
	return NULL;
}

const struct command html_command = {
	.name = "html",
	.operands = "[TAG|FILE...]",
	.summary = "write the runs as one self-contained page",
	.description = "Writes one HTML file that needs no network or server. It opens on each "
		       "run's total and "
		       "the change points with their findings, as history has them; or, for two "
		       "runs, on what explain "
		       "says. A finding opens its source diff. Two runs have a differential flame "
		       "graph where "
		       "there are callers, and their chains side by side where there are branch "
		       "stacks.\n\n"
		       "With no operands it has all the runs of the database.",
	.example = "hsdb html -o report.html\n"
		   "hsdb html main pr-1234 -o report.html --title 'Parser benchmark'",
	.max_operands = SIZE_MAX,
	.flags = {html_flags, choosing_flags, reading_flags},
	.run = run_html,
};
