/* Ingest as the command line does it. */
#include "tools/cli/ingesting.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/parallel.h"
#include "ingest/ingest.h"
#include "query/print/wording.h"
#include "store/cache.h"
#include "tools/cli/ingest_summary.h"
#include "tools/cli/mixed_builds.h"
#include "tools/cli/progress.h"

enum { MOST_THREADS = 256 };

const struct flag reading_flags[] = {
	{.name = "binary",
	 .value = "FILE",
	 .help = "a binary that ran; matched by build id, else by base name (repeatable)"},
	{.name = "symfs", .value = "DIR", .help = "look for recorded paths under this directory"},
	{.name = "debug-dir",
	 .value = "DIR",
	 .help = "look for separate debug files here too (repeatable)"},
	{.name = "vmlinux", .value = "FILE", .help = "the image of the kernel that ran"},
	{.name = "kallsyms",
	 .value = "FILE",
	 .help = "a copy of /proc/kallsyms from the recorded machine"},
	{.name = "source",
	 .value = "DIR",
	 .help = "the source tree that was compiled (repeatable)"},
	{.name = "no-source", .help = "keep hashes of source lines, and not their text"},
	{.name = "comms",
	 .letter = 'C',
	 .value = "NAME,...",
	 .help = "only samples of these commands"},
	{.name = "pid", .value = "PID,...", .help = "only samples of these processes"},
	{.name = "tid", .value = "TID,...", .help = "only samples of these threads"},
	{.name = "cpu", .value = "LIST", .help = "only samples on these processors, as in 0,2-5"},
	{.name = "time",
	 .value = "RANGE",
	 .help = "only samples in this time: START,STOP in seconds, or 0%-10%, or 10%/2"},
	{.name = "jobs",
	 .letter = 'j',
	 .value = "N",
	 .help = "threads to use (default: the processors, at most 4)"},
	{0},
};

const struct flag tagging_flags[] = {
	{.name = "tag", .value = "TAG", .help = "the run's name"},
	{.name = "append", .help = "add the recordings to the run as repeats"},
	{.name = "replace", .help = "replace the run if the tag exists"},
	{.name = "meta",
	 .value = "KEY=VALUE",
	 .help = "store a note with the run, such as commit=1a2b3c (repeatable)"},
	{0},
};

static struct error *check_source_dirs(const struct source_search *sources)
{
	for (size_t i = 0; i < sources->dir_count; i++) {
		struct stat status;
		int problem = stat(sources->dirs[i], &status) != 0 ? errno
			      : S_ISDIR(status.st_mode)		   ? 0
								   : ENOTDIR;
		if (problem)
			return error_os(problem, sources->dirs[i],
					"give --source the top of the source tree");
	}
	return NULL;
}

static struct error *parse_threads(const struct invocation *call, unsigned *ret)
{
	uint64_t threads = parallel_default_threads();
	TRY(flag_count(&call->arguments, "jobs", 1, MOST_THREADS, &threads));
	*ret = (unsigned)threads;
	return NULL;
}

static struct error *parse_reading(struct invocation *call, struct ingest_options *options)
{
	const struct arguments *arguments = &call->arguments;
	struct arena *arena = &call->arena;
	options->filter = (struct sample_filter){
		.comms = flag_list(arguments, "comms", arena),
		.pids = flag_list(arguments, "pid", arena),
		.tids = flag_list(arguments, "tid", arena),
		.cpus = flag_list(arguments, "cpu", arena),
		.time = flag_value(arguments, "time"),
	};
	struct binary_search *binaries = &options->binaries;
	binaries->binaries = flag_values(arguments, "binary", arena, &binaries->binary_count);
	binaries->debug_dirs =
		flag_values(arguments, "debug-dir", arena, &binaries->debug_dir_count);
	binaries->symfs = flag_value(arguments, "symfs");
	binaries->vmlinux = flag_value(arguments, "vmlinux");
	binaries->kallsyms = flag_value(arguments, "kallsyms");
	options->sources.dirs =
		flag_values(arguments, "source", arena, &options->sources.dir_count);
	options->sources.hashes_only = flag_given(arguments, "no-source");

	TRY(parse_threads(call, &options->threads));
	return check_source_dirs(&options->sources);
}

struct error *read_recording(struct invocation *call, const char *path, struct run **ret)
{
	CLEANUP(progress_end) struct progress progress = progress_begin(path);
	struct ingest_options options = {.progress = progress_update,
					 .progress_context = &progress};
	TRY(parse_reading(call, &options));
	return ingest_recording(path, &options, &call->warnings, ret);
}

struct error *parse_meta(struct invocation *call, struct put_request *request)
{
	const char *const *pairs =
		flag_values(&call->arguments, "meta", &call->arena, &request->meta_count);
	struct meta *meta = ARENA_NEW(&call->arena, struct meta, request->meta_count);
	for (size_t i = 0; i < request->meta_count; i++) {
		size_t length = strcspn(pairs[i], "=");
		if (!length || !pairs[i][length])
			return error_new(
				"--meta: '%s' is not KEY=VALUE; write it like commit=1a2b3c",
				pairs[i]);
		meta[i] = (struct meta){arena_strndup(&call->arena, pairs[i], length),
					pairs[i] + length + 1};
	}
	request->meta = meta;
	return NULL;
}

static struct error *parse_tagging(struct invocation *call, struct put_request *request)
{
	static const char *const modes[] = {"append", "replace", NULL};
	TRY(flags_exclusive(&call->arguments, modes));
	request->tag = flag_value(&call->arguments, "tag");
	if (!request->tag)
		return error_new("--tag: the run needs a name; add one, as in --tag v1");
	request->mode = flag_given(&call->arguments, "append")	  ? PUT_APPEND
			: flag_given(&call->arguments, "replace") ? PUT_REPLACE
								  : PUT_NEW;
	TRY(parse_meta(call, request));
	TRY(parse_threads(call, &request->threads));
	return store_check_tag(call->database, request->tag, request->mode);
}

struct error *check_tagging(struct invocation *call)
{
	struct put_request request = {0};
	TRY(parse_tagging(call, &request));
	struct ingest_options options = {0};
	return parse_reading(call, &options);
}

static struct error *store_parts(struct invocation *call, const struct put_request *request)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_CREATE, &call->warnings, &store));
	CLEANUP(warnings_free) struct warnings mixed = {0};
	warn_of_mixed_builds(store, request, &mixed);
	TRY(store_put(store, request));
	warnings_move(&call->warnings, &mixed);
	return NULL;
}

/* Found here as well as by the store, so that the error leaves no new database behind. */
static struct error *refuse_twins(const struct run_headers *parts)
{
	const struct profile *last = parts->runs.items[parts->runs.count - 1]->profiles;
	for (size_t i = 0; i + 1 < parts->runs.count; i++) {
		const struct profile *earlier = parts->runs.items[i]->profiles;
		if (earlier->fingerprint == last->fingerprint)
			return error_new(
				"%s: it is the same recording as %s, and a run counts each once; "
				"record again for a repeat",
				last->path, earlier->path);
	}
	return NULL;
}

struct error *ingest_and_store(struct invocation *call, const char *const *paths, size_t count)
{
	struct put_request request = {0};
	TRY(parse_tagging(call, &request));
	CLEANUP(run_headers_free) struct run_headers parts = {0};
	for (size_t i = 0; i < count; i++) {
		struct run *part = NULL;
		TRY(read_recording(call, paths[i], &part));
		vec_push(&parts.runs, part);
		TRY(refuse_twins(&parts));
	}
	request.parts = (const struct run *const *)parts.runs.items;
	request.part_count = count;
	TRY(store_parts(call, &request));
	if (request.mode != PUT_NEW)
		store_cache_sweep(call->database);

	invocation_flush_warnings(call);
	vec_for_each(part, &parts.runs)
		ingest_summary_print(*part);
	notice("%s %zu recording%s %s '%s' in %s", request.mode == PUT_APPEND ? "added" : "stored",
	       count, plural(count), request.mode == PUT_APPEND ? "to" : "as", request.tag,
	       call->database);
	return NULL;
}
