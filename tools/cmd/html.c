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

/* The name of the run's event, as event_choose() finds it, if that has chains; else NULL. */
static const char *event_with_chains(const struct run *run, const char *wanted)
{
	CLEANUP(view_destroyp) struct view *view = view_create_bare(run, wanted);
	const char *name = NULL;
	if (view && view->stack_mode == STACKS_ALL)
		error_destroy(event_choose(run, wanted, &name));
	return name;
}

static bool has_chains(const struct run *run, const void *event)
{
	return event_with_chains(run, event) != NULL;
}

/* Keeps the runs that have chains of `*event`, which it sets if that is NULL. */
static struct error *keep_runs_with_chains(struct invocation *call, struct run_set *set,
					   const char **event, note_vec *notes)
{
	size_t count = run_set_count(set);
	for (size_t i = count; !*event && i--;)
		*event = event_with_chains(run_set_run(set, i), NULL);
	run_set_filter(set, has_chains, *event);
	if (!run_set_count(set))
		return error_new("%s: no run has branch stacks%s; record with `hsdb record` or "
				 "`perf record -b`, and ingest that",
				 call->database, *event ? " of that event" : "");
	if (run_set_count(set) < count) {
		const char *note = arena_printf(
			&call->arena,
			"%zu of %zu runs have no branch stacks of '%s', and are left out",
			count - run_set_count(set), count, *event);
		vec_push(notes, note);
		warnings_add(&call->warnings, "%s: %s", call->database, note);
	}
	return NULL;
}

static struct error *open_page_runs(struct invocation *call, const char *event, struct run_set *set,
				    note_vec *notes)
{
	const struct arguments *arguments = &call->arguments;
	if (arguments->operands.count && flag_given(arguments, "order"))
		return error_new("html: runs that are named keep their order; leave out --order");
	TRY(open_runs(call, arguments->operands.items, arguments->operands.count, set));
	TRY(choose_runs(call, set));
	if (!arguments->operands.count)
		TRY(keep_runs_with_chains(call, set, &event, notes));
	if (!event)
		TRY(event_choose(run_set_run(set, run_set_count(set) - 1), NULL, &event));
	run_set_choose_event(set, (struct event_choice){.name = event});
	for (size_t i = 0; i < run_set_count(set); i++) {
		const char *name;
		TRY(event_choose(run_set_run(set, i), event, &name));
		TRY(view_require_chains(set->bare[i]));
		warn_of_missing_recordings(set->bare[i], &call->warnings);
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

	CLEANUP(run_set_free) struct run_set set = {0};
	AUTO_FREE note_vec notes = {0};
	TRY(open_page_runs(call, options.event, &set, &notes));
	options.notes = notes.items;
	options.note_count = notes.count;
	CLEANUP(page_free) struct page page = {0};
	TRY(page_create(&set, &options, &call->warnings, &page));

	if (strcmp(path, "-") == 0) {
		buffer_add(&call->out.text, page.html.data, page.html.size);
		return NULL;
	}
	if (!file_replace(path, &page.html))
		return error_os(errno, path, "name a file that can be written with -o");
	invocation_flush_warnings(call);
	notice("%s: %zu run%s, %zu of %zu chains, %zu kB", path, run_set_count(&set),
	       plural(run_set_count(&set)), page.chains, page.all_chains,
	       (page.html.size + 500) / 1000);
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
		"With no operands it has all the runs of the database.",
	.example = "hsdb html -o report.html\n"
		   "hsdb html main pr-1234 -o report.html --title 'Parser benchmark'",
	.max_operands = SIZE_MAX,
	.flags = {html_flags, choosing_flags, reading_flags},
	.run = run_html,
};
