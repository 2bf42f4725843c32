/* hsdb show: a chain or a function as annotated code. */
#include "query/show/show.h"
#include "query/view/lookup.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

static const struct flag show_flags[] = {
	{.name = "symbol", .value = "NAME", .help = "show a function in place of a chain"},
	{.name = "verbose",
	 .letter = 'v',
	 .help = "add code that was never seen to run, and a chain's other compiled forms"},
	{.name = "top",
	 .value = "N",
	 .help = "at most N ranges of a chain, or basic blocks of a function (default: all)"},
	{0},
};

static struct error *run_show(struct invocation *call)
{
	const struct arguments *arguments = &call->arguments;
	struct shown shown = {.symbol = flag_value(arguments, "symbol"),
			      .verbose = flag_given(arguments, "verbose")};
	TRY(parse_selection(call, 0, &shown.selection));
	size_t ids = shown.symbol ? 0 : 1;
	if (arguments->operands.count < ids)
		return error_new("show: nothing to show; give a chain id, or --symbol NAME");
	if (arguments->operands.count > ids + 1)
		return error_new("show: --symbol takes the place of a chain id; give only one run");

	CLEANUP(run_set_free) struct run_set set = {0};
	TRY(open_runs(call, arguments->operands.items + ids, arguments->operands.count - ids,
		      &set));
	struct wanted wanted = {
		.id = ids ? arguments->operands.items[0] : NULL,
		.symbol = shown.symbol,
		.dsos = shown.selection.dsos,
		.event = flag_value(arguments, "event"),
		.start = run_set_count(&set) - 1,
	};
	struct found found;
	TRY(run_set_find(&set, &wanted, &found));
	run_set_choose_event(&set, (struct event_choice){.name = found.event});
	TRY(run_set_load(&set, &found.run, 1, &shown.view));
	warn_of_missing_recordings(shown.view, &call->warnings);
	CLEANUP(unknown_names_free)
	struct unknown_names unknown = unknown_names_of(&shown.selection);
	unknown_names_seek(&unknown, shown.view);
	unknown_names_warn(&unknown, shown.view->event, &call->warnings);
	if (ids)
		shown.chain = &shown.view->chains[view_find_chain(shown.view, found.id)];

	CLEANUP(lister_destroyp) struct lister *lister = lister_create(shown.view);
	shown_list(&shown, lister, &call->arena);
	if (call->out.format == FORMAT_JSON)
		show_json(&shown, &call->out);
	else if (call->out.format == FORMAT_CSV)
		show_csv(&shown, &call->out);
	else
		show_text(&shown, &call->out);
	return NULL;
}

const struct command show_command = {
	.name = "show",
	.operands = "{ID | --symbol NAME} [TAG|FILE]",
	.summary = "list a chain's or a function's source and instructions, with counts",
	.description =
		"Lists a chain in execution order: its ranges with their cycles, IPC and "
		"mispredictions, their basic blocks, source lines and instructions, and the "
		"branches taken and not taken. Any unique prefix of four or more digits "
		"names a chain. With --symbol, lists a function's basic blocks with counts "
		"and taken rates.\n\n"
		"The default run is the last one that has the chain or function. Neither the "
		"recording nor the binary is needed.",
	.example = "hsdb show 5c1f\n"
		   "hsdb show --symbol compute_flag v2",
	.max_operands = 2,
	.flags = {show_flags, query_flags, reading_flags},
	.run = run_show,
};
