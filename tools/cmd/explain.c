/* hsdb explain: which edits cost time, and how much. */
#include "query/explain/explain.h"
#include "tools/cli/explaining.h"
#include "tools/cli/ingesting.h"

static struct error *run_explain(struct invocation *call)
{
	struct named_pairs pairs;
	TRY(find_named_pairs(call, &pairs));
	CLEANUP(explained_runs_free) struct explained_runs runs = {0};
	for (size_t i = 0; i < pairs.count; i++)
		TRY(explain_two(call, pairs.items[i].sides, LEAST_GROWTH, &runs));
	if (call->out.format == FORMAT_SARIF)
		write_sarif(call, runs.lists.items, runs.lists.count, "warning");
	else
		explain_write(runs.lists.items, runs.lists.count, pairs.suite, &call->out);
	return NULL;
}

const struct command explain_command = {
	.name = "explain",
	.operands = "OLD NEW",
	.summary = "name the edits that cost or saved time",
	.description = "Gives the change of the total, and then the findings that add up to it: "
		       "each with the line "
		       "of your own code where it lands, the library functions that it goes "
		       "through, and the edits "
		       "that likely caused it. Cost that only moved, as when code is inlined, "
		       "extracted or renamed, "
		       "is no finding.\n\n"
		       "It tells most where the runs were recorded with callers, built with -g, "
		       "and ingested while "
		       "their source was there. With a * in both operands, it explains each two "
		       "runs in which that "
		       "matches the same text.",
	.example = "hsdb explain v1 v2\n"
		   "hsdb explain 'base/*' 'pr/*' --format markdown",
	.min_operands = 2,
	.max_operands = 2,
	.flags = {explaining_flags, comparing_flags, query_flags, reading_flags},
	.run = run_explain,
};
