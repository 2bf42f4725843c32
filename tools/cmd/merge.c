/* hsdb merge: brings in the runs of other databases. */
#include "query/print/document.h"
#include "store/cache.h"
#include "store/upkeep.h"
#include "tools/cli/command.h"

static const char *action_word(const struct merged_run *run)
{
	static const char *const words[] = {
		[MERGE_ADDED] = "added",
		[MERGE_APPENDED] = "appended",
		[MERGE_REPLACED] = "replaced",
		[MERGE_LOST] = "lost",
	};
	return words[run->action];
}

static void write_runs(const struct merge_result *result, struct output *out)
{
	static const struct text_column columns[] = {
		{"tag", .title = "Tag"},
		{"action", .title = "Action"},
		{"recordings", "Recordings", .format = "%.0f"},
		{"duplicates", "Duplicates left out", .format = "%.0f"},
		{"from", "From", .may_wrap = true},
		{0},
	};
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_rows(doc, "runs", "tag,action,recordings,duplicates,from", columns);
	vec_for_each(run, &result->runs) {
		field_object(doc, NULL);
		field_name(doc, "tag", run->tag);
		field_name(doc, "action", action_word(run));
		field_count(doc, "recordings", run->recordings);
		field_count(doc, "duplicates", run->repeats);
		field_name(doc, "from", run->source);
		field_end(doc);
	}
}

static struct error *run_merge(struct invocation *call)
{
	const struct arguments *arguments = &call->arguments;
	TRY(flags_exclusive(arguments, (const char *const[]){"append", "replace", NULL}));
	struct merge_request request = {
		.into = call->database,
		.sources = arguments->operands.items,
		.source_count = arguments->operands.count,
		.mode = flag_given(arguments, "append")	   ? PUT_APPEND
			: flag_given(arguments, "replace") ? PUT_REPLACE
							   : PUT_NEW,
	};
	CLEANUP(merge_result_free) struct merge_result result = {0};
	TRY(store_merge(&request, &call->warnings, &result));
	if (request.mode != PUT_NEW)
		store_cache_sweep(call->database);
	write_runs(&result, &call->out);
	return NULL;
}

static const struct flag merge_flags[] = {
	{.name = "append", .help = "for a tag in both, add the recordings that the run lacks"},
	{.name = "replace", .help = "for a tag in both, take the other database's run"},
	{0},
};

const struct command merge_command = {
	.name = "merge",
	.operands = "DIR...",
	.summary = "bring in the runs of other databases",
	.description = "Copies the runs of each DIR into the database, which is made if it is "
		       "missing, all in one transaction. A tag in both is an error without "
		       "--append or --replace. No DIR is changed.\n\n"
		       "From a damaged DIR it copies every run whose records are whole, and warns "
		       "of the rest.",
	.example = "hsdb merge host1/.hsdb host2/.hsdb --append\nhsdb merge .hsdb --db rescued",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.flags = {merge_flags, format_flags},
	.run = run_merge,
};
