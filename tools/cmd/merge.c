/* hsdb merge: brings in the runs of other databases. */
#include "query/print/json.h"
#include "query/print/table.h"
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

static void write_json(const struct merge_result *result, struct output *out)
{
	struct json json = {.text = &out->text};
	json_open_object(&json, NULL);
	json_open_array(&json, "runs");
	vec_for_each(run, &result->runs) {
		json_open_object(&json, NULL);
		json_string(&json, "tag", run->tag);
		json_string(&json, "action", action_word(run));
		json_count(&json, "recordings", run->recordings);
		json_count(&json, "duplicates", run->repeats);
		json_string(&json, "from", run->source);
		json_close_object(&json);
	}
	json_close_array(&json);
	json_close_object(&json);
}

static void add_text_columns(struct table *table)
{
	table_add_column(table, (struct column){.title = "Tag"});
	table_add_column(table, (struct column){.title = "Action"});
	table_add_column(table, (struct column){.title = "Recordings", .align = ALIGN_RIGHT});
	table_add_column(table,
			 (struct column){.title = "Duplicates left out", .align = ALIGN_RIGHT});
	table_add_column(table, (struct column){.title = "From", .may_wrap = true});
}

static void write_table(const struct merge_result *result, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	if (out->format == FORMAT_CSV)
		table_add_columns(&table, "tag,action,recordings,duplicates,from");
	else
		add_text_columns(&table);
	vec_for_each(run, &result->runs) {
		table_name(&table, run->tag);
		table_name(&table, action_word(run));
		table_count(&table, run->recordings);
		table_count(&table, run->repeats);
		table_name(&table, run->source);
	}
	table_print(&table, out);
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
	if (call->out.format == FORMAT_JSON)
		write_json(&result, &call->out);
	else
		write_table(&result, &call->out);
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
