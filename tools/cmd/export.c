/* hsdb export: a run, or the difference of two, in another tool's format. */
#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "query/export/export.h"
#include "query/view/event.h"
#include "tools/cli/ingesting.h"
#include "tools/cli/querying.h"

/* In the order of the values of --to. */
static const struct export_format {
	exporter *write; /* NULL for clickhouse, which takes any number of runs */
	bool is_binary, has_difference;
} formats[] = {
	{export_pprof, .is_binary = true, .has_difference = true},
	{export_folded, .has_difference = true},
	{.write = export_llvm},
	{.write = export_bolt},
	{0},
};

static const struct flag export_flags[] = {
	{"to", 0, "pprof|folded|llvm|bolt|clickhouse", "the format", NULL},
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
	size_t count = arguments->operands.count;
	if (!(*ret)->write) {
		TRY(refuse_flags(arguments, (const struct flag[]){{.name = "dsos"}, {0}},
				 "a fleet holds whole runs; choose another format"));
		return refuse_flags(arguments, comparing_flags,
				    "a fleet holds no difference; choose another format");
	}
	if (count > 1 && !(*ret)->has_difference)
		return error_new("--to %s: the format holds no difference; give one run", name);
	if (count < 1 || count > 2)
		return error_new("--to %s: %zu runs are named; give one%s", name, count,
				 (*ret)->has_difference ? ", or two for their difference" : "");
	if ((*ret)->is_binary && !path && isatty(STDOUT_FILENO))
		return error_new("--to %s: the format is not for a terminal; name a file with -o",
				 name);
	if (count == 1)
		TRY(refuse_flags(arguments, comparing_flags,
				 "applies only to a difference; give two runs"));
	return refuse_flags(arguments, choosing_flags,
			    "chooses among many runs; give --to clickhouse");
}

static struct error *export_many(struct invocation *call, struct output *out)
{
	const struct arguments *arguments = &call->arguments;
	CLEANUP(run_set_free) struct run_set set = {0};
	TRY(open_runs(call, arguments->operands.items, arguments->operands.count, &set));
	TRY(choose_runs(call, &set));
	const char *event = flag_value(arguments, "event");
	for (size_t i = 0; i < run_set_count(&set); i++) {
		const char *name;
		TRY(event_choose(run_set_run(&set, i), event, &name));
	}
	TRY(export_clickhouse(&set, event, out));
	for (size_t i = 0; i < run_set_count(&set); i++)
		warn_of_missing_recordings(set.bare[i], &call->warnings);
	return NULL;
}

static struct error *export_one(struct invocation *call, exporter *write, struct output *out)
{
	const struct arguments *arguments = &call->arguments;
	struct comparison_options comparing = {0};
	TRY(parse_comparing(call, &comparing));

	size_t count = arguments->operands.count;
	CLEANUP(loaded_runs_free) struct loaded_runs loaded = {0};
	TRY(load_runs(call, arguments->operands.items, count, &loaded));
	const struct view *const *views = loaded.views;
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
	TRY(write(&request, out));
	invocation_flush_warnings(call);
	if (pair && pair->scaling.factor != 1)
		notice("%s is scaled by %.3f; --scale none leaves it as recorded",
		       views[1]->run->tag, pair->scaling.factor);
	return NULL;
}

static struct error *run_export(struct invocation *call)
{
	const char *path = flag_value(&call->arguments, "output");
	path = text_equal(path, "-") ? NULL : path;
	const struct export_format *format;
	TRY(choose_format(&call->arguments, path, &format));
	CLEANUP(output_free) struct output file = {0};
	struct output *out = path ? &file : &call->out;
	TRY(format->write ? export_one(call, format->write, out) : export_many(call, out));
	if (path && !output_save(&file, path))
		return error_os(errno, path, "name a file that can be written with -o");
	return NULL;
}

const struct command export_command = {
	.name = "export",
	.operands = "[RUN...]",
	.summary = "write a run, or the difference of two, in another tool's format",
	.description =
		"Writes a run for pprof, or as folded stacks for a flame graph, with inlined "
		"frames and callers; or one binary's profile for clang -fprofile-sample-use (llvm) "
		"or for llvm-bolt (bolt). A run is a tag or a recording's path.\n\n"
		"With two runs it writes their difference, after mapping shifted lines and renamed "
		"functions, and on the scale that diff uses.\n\n"
		"For clickhouse it writes SQL that adds the named runs, or all, to a fleet's "
		"tables.",
	.example = "hsdb export v2 --to pprof -o v2.pb.gz\n"
		   "hsdb export v1 v2 --to folded | flamegraph.pl >change.svg\n"
		   "hsdb export --to clickhouse | clickhouse-client --multiquery",
	.max_operands = SIZE_MAX,
	.flags = {export_flags, comparing_flags, choosing_flags, reading_flags},
	.run = run_export,
};
