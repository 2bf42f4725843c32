/* hsdb check: the gate for continuous integration. */
#include "query/check/render.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag check_flags[] = {
	{.name = "threshold",
	 .value = "PERCENT",
	 .help = "the least growth that fails, in percent of the old run's total (default: 1)"},
	{.name = "top",
	 .value = "N",
	 .help = "list at most N rows; 0 is all (default: 10, and all in JSON and CSV)"},
	{.name = "format",
	 .value = "text|json|csv|markdown",
	 .help = "the form of the output (default: text)"},
	{0},
};

static struct error *parse_check(struct invocation *call, struct check_options *ret)
{
	enum { MAX_THRESHOLD = 1000000 };
	struct comparison_options comparing = {0};
	TRY(parse_comparing(call, &comparing));
	*ret = (struct check_options){
		.threshold = 1, .scale = comparing.scale, .pairing = comparing.pairing};
	TRY(flag_number(&call->arguments, "threshold", 0, MAX_THRESHOLD, &ret->threshold));
	return parse_selection(call, DEFAULT_TOP_CHAINS, &ret->selection);
}

static struct error *run_check(struct invocation *call)
{
	struct check_options options;
	TRY(parse_check(call, &options));
	CLEANUP(loaded_runs_free) struct loaded_runs loaded = {0};
	TRY(load_runs(call, call->arguments.operands.items, SIDE_COUNT, &loaded));
	TRY(load_views(call, NULL, &loaded));

	CLEANUP(check_destroyp) struct check *check = NULL;
	TRY(check_create(loaded.views.items[SIDE_OLD], loaded.views.items[SIDE_NEW], &options,
			 &call->warnings, &check));
	struct check_report report = {
		.check = check,
		.top = options.selection.top,
		.database = flag_value(&call->arguments, "db"),
		.event = flag_value(&call->arguments, "event"),
	};
	check_render(&report, &call->out);
	call->exit_status = check->regression_count ? EXIT_FOUND : 0;
	return NULL;
}

const struct command check_command = {
	.name = "check",
	.operands = "OLD NEW",
	.summary = "fail if a function or chain has grown beyond noise",
	.description = "Exits 1 if a function or chain has grown, significantly, by at least the "
		       "threshold, "
		       "and names each with its source lines. A speed-up passes, and so does cost "
		       "that only "
		       "moved, as when a function is inlined. Recordings without branch stacks are "
		       "checked by "
		       "function.\n\n"
		       "Give each run three or more recordings, or the verdict covers sampling "
		       "noise alone. A "
		       "slowdown spread evenly over everything looks like a longer workload; if "
		       "the workload "
		       "is fixed, --scale none catches it.",
	.example = "hsdb check v1 v2\n"
		   "hsdb check main pull-request --threshold 2 --format markdown",
	.min_operands = 2,
	.max_operands = 2,
	.flags = {check_flags, comparing_flags, query_flags, reading_flags},
	.run = run_check,
};
