/* hsdb check: the gate for continuous integration. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/check/check.h"
#include "tools/cli/explaining.h"
#include "tools/cli/ingesting.h"

enum { MAX_PERCENT = 1000000 };

static const struct flag check_flags[] = {
	{.name = "threshold",
	 .value = "PERCENT",
	 .help = "the least growth that fails, in percent of the old run's total (default: 1)"},
	{.name = "total",
	 .value = "PERCENT",
	 .help = "fail too if the unscaled total grew by this much"},
	{.name = "accept",
	 .value = "FUNCTION[=PERCENT]",
	 .help = "let a known regression in this function through, up to that growth (repeatable)"},
	{0},
};

/* The last "=" starts a limit, unless it is part of an operator's name. */
static struct error *parse_acceptance(const char *text, struct arena *arena, struct acceptance *ret)
{
	const char *sign = strrchr(text, '=');
	*ret = (struct acceptance){.function = text, .most = INFINITY};
	if (!sign || (!sign[1] && strstr(text, "operator")))
		return NULL;
	ret->function = arena_strndup(arena, text, (size_t)(sign - text));
	const char *number =
		arena_strndup(arena, sign + 1, strlen(sign + 1) - text_ends_with(sign, "%"));
	if (!*ret->function || !text_to_double(number, &ret->most))
		return error_new("--accept: '%s' is not FUNCTION or FUNCTION=PERCENT; write it as "
				 "in parse=5",
				 text);
	return NULL;
}

static struct error *parse_gate(struct invocation *call, struct gate *ret)
{
	*ret = (struct gate){.threshold = 1, .total_limit = INFINITY};
	TRY(flag_number(&call->arguments, "threshold", 0, MAX_PERCENT, &ret->threshold));
	TRY(flag_number(&call->arguments, "total", 0, MAX_PERCENT, &ret->total_limit));
	const char *const *accepted =
		flag_values(&call->arguments, "accept", &call->arena, &ret->acceptance_count);
	ret->acceptances = ARENA_NEW(&call->arena, struct acceptance, ret->acceptance_count);
	for (size_t i = 0; i < ret->acceptance_count; i++)
		TRY(parse_acceptance(accepted[i], &call->arena, &ret->acceptances[i]));
	return NULL;
}

static void write_report(struct invocation *call, const struct check_report *report,
			 struct document *fields)
{
	if (call->out.format == FORMAT_SARIF) {
		struct finding_list *lists =
			ARENA_NEW(&call->arena, struct finding_list, report->count);
		for (size_t i = 0; i < report->count; i++)
			lists[i] = report->checks[i].failing;
		write_sarif(call, lists, report->count, "error");
	} else if (fields) {
		check_fields_finish(fields, report);
	} else {
		check_write_prose(report, &call->out);
	}
}

static struct error *check_pair(struct invocation *call, struct run_names names, struct gate *gate,
				struct explained_runs *runs, struct check *ret)
{
	TRY(explain_two(call, names.sides, fmax(fmin(gate->threshold, LEAST_GROWTH), DBL_MIN),
			runs));
	const struct finding_list *list = &runs->lists.items[runs->lists.count - 1];
	const struct explanation *explanation = list->explanation;
	if (isfinite(gate->total_limit) && isnan(explanation->total.value))
		return error_new(
			"%s: --total needs the event that %s has; record both with the same -e",
			explanation->tags[SIDE_NEW], explanation->tags[SIDE_OLD]);
	*ret = check_findings(runs->pair, list, gate, &call->arena);
	return NULL;
}

static struct error *run_check(struct invocation *call)
{
	struct gate gate;
	TRY(parse_gate(call, &gate));
	struct named_pairs pairs;
	TRY(find_named_pairs(call, &pairs));
	struct check *checks = ARENA_NEW(&call->arena, struct check, pairs.count);
	const struct check_report report = {&gate, checks, pairs.count, pairs.suite};
	CLEANUP(explained_runs_free) struct explained_runs runs = {0};
	bool has_fields = call->out.format == FORMAT_JSON || call->out.format == FORMAT_CSV;
	CLEANUP(document_closep)
	struct document *fields = has_fields ? check_fields_open(&report, &call->out) : NULL;
	for (size_t i = 0; i < pairs.count; i++) {
		TRY(check_pair(call, pairs.items[i], &gate, &runs, &checks[i]));
		if (fields)
			check_fields_add(fields, &report, &checks[i], runs.pair);
	}
	for (size_t i = 0; i < gate.acceptance_count; i++)
		if (!gate.acceptances[i].used)
			warnings_add(
				&call->warnings,
				"%s: no regression is in this function, so --accept has no effect",
				gate.acceptances[i].function);
	write_report(call, &report, fields);
	call->exit_status = check_report_failures(&report) ? EXIT_FOUND : 0;
	return NULL;
}

const struct command check_command = {
	.name = "check",
	.operands = "OLD NEW",
	.summary = "fail if an edit has cost time",
	.description = "Exits 1 if a finding of `hsdb explain` has grown by at least the "
		       "threshold, and prints it. A "
		       "speed-up passes, and so does cost that only moved. With a * in both "
		       "operands, it checks each two "
		       "runs in which that matches the same text.\n\n"
		       "Give each run three or more recordings, or the verdict covers sampling "
		       "noise alone. A slowdown "
		       "spread evenly over everything looks like a longer workload; if the "
		       "workload is fixed, --total "
		       "catches it.",
	.example = "hsdb check v1 v2\n"
		   "hsdb check 'base/*' 'pr/*' --threshold 2 --total 10 --format markdown",
	.min_operands = 2,
	.max_operands = 2,
	.flags = {check_flags, explaining_flags, comparing_flags, query_flags, reading_flags},
	.run = run_check,
};
