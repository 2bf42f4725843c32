/* hsdb export: a run, or the difference of two, in another tool's format. */
#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "query/export/export.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

/* In the order of the values of --to. */
static const struct export_format {
	exporter *write;
	bool is_binary, has_difference;
} formats[] = {
	{export_pprof, .is_binary = true, .has_difference = true},
	{export_folded, .has_difference = true},
	{.write = export_llvm},
	{.write = export_bolt},
};

static const struct flag export_flags[] = {
	{"to", 0, "pprof|folded|llvm|bolt", "the format", NULL},
	{"output", 'o', "FILE", "the file to write (default: standard output)", NULL},
	{"event", 'e', "EVENT", "the event to export (default: the one with most samples)", NULL},
	{"dsos", 'd', "NAME,...", "only samples in these shared objects", NULL},
	{0},
};

static struct error *choose_format(const struct arguments *arguments, const char *path,
				   const struct export_format **ret)
{
	const char *name = flag_value(arguments, "to");
	unsigned index = 0;
	TRY(flag_choice(arguments, "to", &index));
	*ret = &formats[index];
	if (!name)
		return error_new("export: no format is named; give --to %s", export_flags[0].value);
	if (arguments->operands.count == 2 && !(*ret)->has_difference)
		return error_new("--to %s: the format holds no difference; give one run", name);
	if ((*ret)->is_binary && !path && isatty(STDOUT_FILENO))
		return error_new("--to %s: the format is not for a terminal; name a file with -o",
				 name);
	for (const struct flag *flag = comparing_flags; flag->name; flag++)
		if (arguments->operands.count < 2 && flag_given(arguments, flag->name))
			return error_new("--%s: applies only to a difference; give two runs, or "
					 "leave it out",
					 flag->name);
	return NULL;
}

static struct error *run_export(struct invocation *call)
{
	const struct arguments *arguments = &call->arguments;
	const char *path = flag_value(arguments, "output");
	path = text_equal(path, "-") ? NULL : path;
	const struct export_format *format;
	TRY(choose_format(arguments, path, &format));
	struct comparison_options comparing = {0};
	TRY(parse_comparing(call, &comparing));

	size_t count = arguments->operands.count;
	CLEANUP(loaded_runs_free) struct loaded_runs loaded = {0};
	TRY(load_runs(call, arguments->operands.items, count, &loaded));
	TRY(load_views(call, NULL, &loaded));
	const struct view *const *views = loaded_views(&loaded);
	CLEANUP(run_pair_destroyp) struct run_pair *pair = NULL;
	if (count == 2)
		TRY(run_pair_create(views[0], views[1], &comparing.pairing, comparing.scale,
				    &call->warnings, &pair));
	struct export_request request = {
		.view = views[count - 1],
		.pair = pair,
		.selection.dsos = flag_list(arguments, "dsos", &call->arena),
		.warnings = &call->warnings,
	};
	CLEANUP(output_free) struct output file = {0};
	TRY(format->write(&request, path ? &file : &call->out));
	if (path && !output_save(&file, path))
		return error_os(errno, path, "name a file that can be written with -o");
	invocation_flush_warnings(call);
	if (pair && pair->scaling.factor != 1)
		notice("%s is scaled by %.3f; --scale none leaves it as recorded",
		       views[1]->run->tag, pair->scaling.factor);
	return NULL;
}

const struct command export_command = {
	.name = "export",
	.operands = "[OLD] RUN",
	.summary = "write a run, or the difference of two, in another tool's format",
	.description =
		"Writes a run for pprof, or as folded stacks for a flame graph, with inlined "
		"frames and callers; or one binary's profile for clang -fprofile-sample-use (llvm) "
		"or for llvm-bolt (bolt). A run is a tag or a recording's path.\n\n"
		"With two runs it writes their difference, after mapping shifted lines and renamed "
		"functions, and on the scale that diff uses.",
	.example = "hsdb export v2 --to pprof -o v2.pb.gz\n"
		   "hsdb export v1 v2 --to folded | flamegraph.pl >change.svg",
	.min_operands = 1,
	.max_operands = 2,
	.flags = {export_flags, comparing_flags, reading_flags},
	.run = run_export,
};
