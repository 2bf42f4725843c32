/* hsdb bisect: finds the commit behind a finding. */
#include "tools/measure/bisection.h"

enum { DEFAULT_MOST_REPEATS = 12, MOST_CANDIDATES_SHOWN = 10 };

static const struct flag bisect_flags[] = {
	{.name = "symbol",
	 .value = "NAME",
	 .help = "follow this function (default: that of the largest regression)"},
	{.name = "max-repeats",
	 .value = "N",
	 .help = "recordings of a commit that stays unclear (default: 12)"},
	{.name = "own", .value = "GLOB", .help = "own code, as for explain (repeatable)"},
	{.name = "format", .value = "text|json", .help = "the form of the output (default: text)"},
	{0},
};

static void write_json(const struct bisection *bisection, const struct finding_list *findings,
		       struct output *out)
{
	const struct revision *culprit = bisection->culprit ? &bisection->culprit->revision : NULL;
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_name(doc, "commit", culprit ? culprit->commit : NULL);
	field_name(doc, "subject", culprit ? culprit->subject : NULL);
	field_name(doc, "function", bisection->function);
	field_name(doc, "old", bisection->explanation->tags[SIDE_OLD]);
	field_name(doc, "new", bisection->explanation->tags[SIDE_NEW]);
	field_findings(doc, findings);
	field_names(doc, "candidates", bisection->candidates.items, bisection->candidates.count);
	field_list(doc, "measured");
	vec_for_each(run, &bisection->runs)
		if ((*run)->recordings)
			field_name(doc, NULL, (*run)->revision.commit);
}

static struct error *print_candidates(const struct bisection *bisection, struct output *out)
{
	struct arena *arena = &bisection->measuring->call->arena;
	size_t count = bisection->candidates.count;
	AUTO_FREE index_vec order = {0};
	TRY(repository_order(&bisection->measuring->repository, &bisection->candidates, &order));
	for (size_t i = 0; i < MIN(order.count, MOST_CANDIDATES_SHOWN); i++) {
		struct revision revision;
		TRY(repository_revision(&bisection->measuring->repository,
					bisection->candidates.items[order.items[i]], &revision));
		const struct revision_run *run = bisection_find_run(bisection, revision.commit);
		const char *failure = run && !run->recordings ? run->failure : NULL;
		output_printf(out, "  %s  %s%s\n", prose_name(out, revision.name, arena),
			      prose_name(out, revision.subject, arena),
			      failure ? arena_printf(arena, " (%s)", failure) : "");
	}
	if (count > MOST_CANDIDATES_SHOWN)
		output_printf(out, "  and %zu more\n", count - MOST_CANDIDATES_SHOWN);
	return NULL;
}

static struct error *write_text(const struct bisection *bisection,
				const struct finding_list *findings, struct output *out)
{
	struct arena *arena = &bisection->measuring->call->arena;
	const char *function =
		prose_name(out, bisection->function ? bisection->function : "", arena);
	size_t count = bisection->candidates.count;
	if (bisection->culprit) {
		const struct revision *culprit = &bisection->culprit->revision;
		output_printf(out, "%s made %s slower: %s\n", prose_name(out, culprit->name, arena),
			      function, prose_name(out, culprit->subject, arena));
	} else if (!count) {
		output_printf(out, "Nothing to bisect: %s significantly slower.\n",
			      *function ? arena_printf(arena, "%s is not", function)
					: "nothing is");
	} else {
		output_printf(out, "Cannot tell which commit made %s slower. %s\n", function,
			      count > 1 ? arena_printf(arena, "It is one of these %zu:", count)
					: "The search ended at one that shows no clear change:");
		TRY(print_candidates(bisection, out));
	}
	const struct explanation *explanation = bisection->explanation;
	output_printf(out, "\nFrom %s to %s. %s\n",
		      prose_name(out, explanation->tags[SIDE_OLD], arena),
		      prose_name(out, explanation->tags[SIDE_NEW], arena),
		      total_sentence(explanation, arena));
	print_findings(out, findings);

	AUTO_FREE text_vec notes = {0};
	if (count)
		vec_push(&notes,
			 arena_printf(arena, "From %s to %s, %s grew by %+.1f%% of the total.",
				      bisection->ends[SIDE_OLD].name,
				      bisection->ends[SIDE_NEW].name, bisection->function,
				      bisection->growth.value));
	if (!bisection->culprit)
		vec_push(&notes,
			 "A longer workload, a higher -F or more --max-repeats would show a "
			 "smaller change.");
	print_notes(out, notes.items, notes.count);
	return NULL;
}

static struct error *bisect(struct measuring *measuring)
{
	struct invocation *call = measuring->call;
	const struct arguments *arguments = &call->arguments;
	if (arguments->operands.count - arguments->after_dashes != SIDE_COUNT)
		return error_new(
			"bisect: it takes two revisions before --, the good one and the bad");
	uint64_t most_repeats = DEFAULT_MOST_REPEATS;
	TRY(flag_count(arguments, "max-repeats", 1, MOST_REPEATS, &most_repeats));
	CLEANUP(bisection_free)
	struct bisection bisection = {.measuring = measuring,
				      .function = flag_value(arguments, "symbol"),
				      .most_repeats = (size_t)most_repeats};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		TRY(repository_revision(&measuring->repository, arguments->operands.items[side],
					&bisection.ends[side]));
	TRY(bisection_run(&bisection));

	call->exit_status = !bisection.culprit;
	if (call->out.format == FORMAT_TEXT)
		return write_text(&bisection, bisection.compared.lists.items, &call->out);
	write_json(&bisection, bisection.compared.lists.items, &call->out);
	return NULL;
}

static struct error *run_bisect(struct invocation *call)
{
	return measuring_do(call, bisect);
}

const struct command bisect_command = {
	.name = "bisect",
	.operands = "GOOD BAD --build COMMAND -- COMMAND [ARG...]",
	.summary = "find the commit behind a regression",
	.description =
		"Measures both commits as `hsdb measure` does, takes the largest regression "
		"between "
		"them, and halves the commits until one is left. It prints that commit and its "
		"findings. It follows the function's own cost, so it finds a change that is too "
		"small to see in the total.\n\n"
		"A commit that does not build or run is passed over, and an unclear one gets more "
		"repeats. It exits with 1 if there is no regression, or if it cannot tell.",
	.example = "hsdb bisect v1.4 main --build 'make CFLAGS=\"-O2 -g\"' -- ./bench\n"
		   "hsdb bisect v1.4 v1.5 --symbol parse --build make -- ./bench",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.flags = {bisect_flags, measuring_flags},
	.run = run_bisect,
};
