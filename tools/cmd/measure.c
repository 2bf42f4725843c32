/* hsdb measure: fills the database from a git repository. */
#include "base/text.h"
#include "query/print/document.h"
#include "tools/measure/measuring.h"

/* Each commit once, under the first name that it was given, and oldest first. */
static struct error *plan_runs(struct measuring *measuring, revision_run_vec *runs)
{
	const struct arguments *arguments = &measuring->call->arguments;
	AUTO_FREE revision_vec revisions = {0};
	for (size_t i = 0; i < arguments->operands.count - arguments->after_dashes; i++)
		TRY(repository_expand(&measuring->repository, arguments->operands.items[i],
				      &revisions));
	AUTO_FREE text_vec commits = {0};
	vec_for_each(revision, &revisions)
		vec_push(&commits, revision->commit);
	AUTO_FREE index_vec order = {0};
	TRY(repository_order(&measuring->repository, &commits, &order));
	const struct revision *last = NULL;
	vec_for_each(index, &order) {
		const struct revision *revision = &revisions.items[*index];
		if (last && text_equal(revision->commit, last->commit))
			continue;
		struct revision_run *run;
		TRY(measuring_plan(measuring, revision, &run));
		vec_push(runs, run);
		last = revision;
	}
	return NULL;
}

static void write_runs(const revision_run_vec *runs, struct output *out)
{
	static const struct text_column columns[] = {
		{.path = "tag", .title = "Tag"},
		{.path = "recordings", .title = "Recordings", .format = "%.0f"},
		{.path = "status", .title = "Status"},
		{.path = "subject", .title = "Subject", .may_wrap = true},
		{0},
	};
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_rows(doc, "runs", "tag,commit,recordings,added,status,subject", columns);
	vec_for_each(item, runs) {
		const struct revision_run *run = *item;
		field_object(doc, NULL);
		field_name(doc, "tag", run->tag);
		field_name(doc, "commit", run->revision.commit);
		field_count(doc, "recordings", run->recordings);
		field_count(doc, "added", run->added);
		field_name(doc, "status",
			   run->failure ? run->failure
			   : run->added ? "measured"
					: "already measured");
		field_name(doc, "subject", run->revision.subject);
		field_end(doc);
	}
}

static struct error *measure(struct measuring *measuring)
{
	AUTO_FREE revision_run_vec runs = {0};
	TRY(plan_runs(measuring, &runs));
	TRY(measuring_record(measuring, runs.items, runs.count, measuring->repeats));
	bool any = false;
	vec_for_each(run, &runs)
		any |= (*run)->recordings > 0;
	if (!any)
		return error_new(
			"measure: no revision could be built and recorded; try both commands "
			"in a fresh clone, or add -v to see all that they print");
	write_runs(&runs, &measuring->call->out);
	return NULL;
}

static struct error *run_measure(struct invocation *call)
{
	return measuring_do(call, measure);
}

const struct command measure_command = {
	.name = "measure",
	.operands = "REV... --build COMMAND -- COMMAND [ARG...]",
	.summary = "build and record git revisions, and store a run for each",
	.description =
		"Each REV is a commit, a tag, a pattern of tags, or a range A..B, which leaves out "
		"A. Each revision is built in a scratch clone, and its run is tagged with its tag "
		"or short hash. Both commands run in the clone's copy of the current folder. Your "
		"own tree, index and branches are not touched.\n\n"
		"Repeats are recorded in turns, so that a machine whose speed drifts adds noise "
		"and "
		"no change. What the database has is not measured again, so the same command "
		"resumes after Ctrl-C. A revision that does not build or run is reported and "
		"passed over.",
	.example = "hsdb measure 'v1.*' --build 'make CFLAGS=\"-O2 -g\"' -- ./bench\n"
		   "hsdb measure v1.4..main --workload parse --build make -- ./parse big.json",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.flags = {measuring_flags, format_flags},
	.run = run_measure,
};
