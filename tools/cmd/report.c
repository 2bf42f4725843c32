/* hsdb report: where one run spent its events. */
#include "query/report/report.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag report_flags[] = {
	{.name = "stream",
	 .help = "hot chains, newest branch first (the default with branch stacks)"},
	{.name = "functions", .help = "hits by function (the default without them)"},
	{.name = "lines", .help = "hits by source line"},
	{.name = "callers",
	 .help = "own and inclusive hits by source function, with callers and callees"},
	{.name = "blocks", .alias = "total-cycles", .help = "hot blocks, with cycles and IPC"},
	{.name = "branch-history", .help = "the branches that led to each hot line, as a tree"},
	{.name = "verbose",
	 .letter = 'v',
	 .help = "annotate the branches of chains; show rare histories, and all callers and "
		 "callees"},
	{0},
};

enum need { NEED_SAMPLES, NEED_STACKS, NEED_CHAINS };

/* The default is the first that the run allows. */
static const struct report_kind {
	const char *flag;
	size_t default_top;
	enum need need;
	void (*print)(const struct report *report, struct output *out);
} kinds[] = {
	{"stream", DEFAULT_TOP_CHAINS, NEED_CHAINS, report_stream},
	{"functions", DEFAULT_TOP_ROWS, NEED_SAMPLES, report_functions},
	{"lines", DEFAULT_TOP_ROWS, NEED_SAMPLES, report_lines},
	{"callers", DEFAULT_TOP_ROWS, NEED_SAMPLES, report_callers},
	{"blocks", DEFAULT_TOP_ROWS, NEED_CHAINS, report_blocks},
	{"branch-history", DEFAULT_TOP_CHAINS, NEED_STACKS, report_branch_history},
};

/* `*ret` is NULL if none is named. */
static struct error *choose_kind(const struct arguments *arguments, const struct report_kind **ret)
{
	const char *names[ARRAY_COUNT(kinds) + 1] = {0};
	*ret = NULL;
	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
		names[i] = kinds[i].flag;
		if (flag_given(arguments, kinds[i].flag))
			*ret = &kinds[i];
	}
	return flags_exclusive(arguments, names);
}

static struct error *run_report(struct invocation *call)
{
	const struct arguments *arguments = &call->arguments;
	const struct report_kind *kind;
	struct report report = {.verbose = flag_given(arguments, "verbose")};
	TRY(choose_kind(arguments, &kind));

	const char *name = arguments->operands.count ? arguments->operands.items[0] : "perf.data";
	CLEANUP(loaded_runs_free) struct loaded_runs loaded = {0};
	call->needs_no_calls = !flag_given(arguments, "callers");
	TRY(load_runs(call, &name, 1, &loaded));
	report.view = loaded.views[0];
	if (!kind)
		kind = &kinds[report.view->stack_mode == STACKS_ALL ? 0 : 1];
	TRY(parse_selection(call, kind->default_top, &report.selection));
	if (kind->need == NEED_CHAINS ||
	    (kind->need == NEED_STACKS && report.view->stack_mode == STACKS_NONE))
		TRY(view_require_chains(report.view));
	kind->print(&report, &call->out);
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.operands = "[TAG|FILE]",
	.summary =
		"show one run's hot chains, functions, lines, callers, blocks or branch histories",
	.description = "Shows where one run spent its events, hottest first. The run is a tag in "
		       "the database, or a recording, which is read in place. The default is "
		       "perf.data.\n\n"
		       "--functions, --lines and --callers work on any recording. The other views "
		       "need branch "
		       "stacks.",
	.example = "hsdb report v2 -v\n"
		   "hsdb report v2 --blocks --symbols main\n"
		   "hsdb report perf.data --functions --format json",
	.max_operands = 1,
	.flags = {report_flags, query_flags, reading_flags},
	.run = run_report,
};
