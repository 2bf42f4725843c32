/* Builds revisions, records them in turns and stores their runs. */
#include "tools/measure/measuring.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "query/view/workloads.h"
#include "store/upkeep.h"
#include "tools/cli/ingesting.h"
#include "tools/record/hardware.h"

enum { DEFAULT_REPEATS = 3, LOG_LINES = 8 };

const struct flag measuring_flags[] = {
	{.name = "build",
	 .value = "COMMAND",
	 .help = "the shell command that builds a revision, with debug information (required)"},
	{.name = "repeats", .value = "N", .help = "recordings of each revision (default: 3)"},
	{.name = "workload",
	 .value = "NAME",
	 .help = "tag the runs REVISION/NAME, to keep several workloads in one database"},
	{.name = "meta", .value = "KEY=VALUE", .help = "store a note with each run (repeatable)"},
	{.name = "freq", .letter = 'F', .value = "HZ", .help = "samples per second of CPU time"},
	{.name = "software", .help = "sample in software even where there is branch hardware"},
	{.name = "recorder",
	 .value = "COMMAND",
	 .help = "a shell command to use in place of hsdb record, such as 'perf record -g'; it is "
		 "given -o FILE -- COMMAND"},
	{.name = "no-source", .help = "keep hashes of source lines, and not their text"},
	{.name = "verbose", .letter = 'v', .help = "show what the build and the command print"},
	{0},
};

static const char *wanted_meta(const struct measuring *measuring, const char *key)
{
	for (size_t i = measuring->request.meta_count; i--;)
		if (text_equal(measuring->request.meta[i].key, key))
			return measuring->request.meta[i].value;
	return NULL;
}

static void add_meta(struct arena *arena, struct put_request *request, const char *key,
		     const char *value)
{
	struct meta *all = ARENA_NEW(arena, struct meta, request->meta_count + 1);
	memcpy(all, request->meta, request->meta_count * sizeof *all);
	all[request->meta_count++] = (struct meta){key, value};
	request->meta = all;
}

/* Whether measure made the run, for this workload. */
static bool is_of_series(const struct measuring *measuring, const struct run *run)
{
	return run_meta(run, "commit") && run_meta(run, "command") &&
	       text_equal(run_meta(run, "workload"), wanted_meta(measuring, "workload"));
}

/* NULL for `hsdb record` without options. */
static const char *describe_recorder(struct invocation *call)
{
	const char *rate = flag_value(&call->arguments, "freq");
	bool software = flag_given(&call->arguments, "software");
	if (!rate && !software)
		return flag_value(&call->arguments, "recorder");
	return arena_printf(&call->arena, "hsdb record%s%s%s", software ? " --software" : "",
			    rate ? " -F " : "", rate ? rate : "");
}

static struct error *parse_request(struct measuring *measuring)
{
	struct invocation *call = measuring->call;
	const struct arguments *arguments = &call->arguments;
	if (!arguments->after_dashes || arguments->after_dashes == arguments->operands.count)
		return error_new(
			"give the revisions before --, and the command to record after it, "
			"as in `v1 v2 --build make -- ./program`");
	if (!flag_given(arguments, "build"))
		return error_new("--build: it is missing; say how to build a revision, as in "
				 "--build 'make CFLAGS=\"-O2 -g\"'");
	TRY(flags_exclusive(arguments, (const char *const[]){"recorder", "software", NULL}));
	TRY(flags_exclusive(arguments, (const char *const[]){"recorder", "freq", NULL}));
	uint64_t repeats = DEFAULT_REPEATS, frequency;
	TRY(flag_count(arguments, "repeats", 1, MOST_REPEATS, &repeats));
	TRY(flag_count(arguments, "freq", 1, MAX_FREQUENCY, &frequency));
	measuring->repeats = (size_t)repeats;

	CLEANUP(buffer_free) struct buffer command = {0};
	for (const char *const *word = words_after_dashes(arguments); *word; word++)
		buffer_printf(&command, "%s%s", command.size ? " " : "", *word);
	struct put_request *request = &measuring->request;
	TRY(parse_meta(call, request));
	add_meta(&call->arena, request, "build", flag_value(arguments, "build"));
	add_meta(&call->arena, request, "command", arena_own(&call->arena, buffer_steal(&command)));
	if (flag_given(arguments, "workload"))
		add_meta(&call->arena, request, "workload", flag_value(arguments, "workload"));
	const char *recorder = describe_recorder(call);
	if (recorder)
		add_meta(&call->arena, request, "recorder", recorder);
	request->mode = PUT_APPEND;
	return NULL;
}

static void choose_recorder(struct measuring *measuring)
{
	const struct arguments *arguments = &measuring->call->arguments;
	struct arena *arena = &measuring->call->arena;
	AUTO_FREE text_vec words = {0};
	if (flag_given(arguments, "recorder")) {
		const char *script =
			arena_printf(arena, "%s \"$@\"", flag_value(arguments, "recorder"));
		add_words(&words, WORDS("sh", "-c", script, "sh"));
	} else {
		const char *obstacle =
			flag_given(arguments, "software") ? NULL : hardware_obstacle();
		if (obstacle)
			notice("hsdb: %s; sampling in software", obstacle);
		add_words(&words, WORDS("/proc/self/exe", "record"));
		if (flag_given(arguments, "software"))
			vec_push(&words, "--software");
		if (flag_given(arguments, "freq"))
			add_words(&words, WORDS("--freq", flag_value(arguments, "freq")));
	}
	add_words(&words, WORDS("-o", measuring->recording, "--"));
	add_words(&words, words_after_dashes(arguments));
	vec_push(&words, NULL);
	measuring->recorder = ARENA_COPY_VEC(arena, &words);
}

static struct error *read_headers(struct invocation *call, struct run_headers *ret)
{
	if (!store_exists(call->database))
		return NULL;
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_READ, &call->warnings, &store));
	return store_headers(store, ret);
}

static struct error *prepare(struct measuring *measuring)
{
	struct invocation *call = measuring->call;
	struct arena *arena = &call->arena;
	struct repository *repository = &measuring->repository;
	TRY(repository_open(&measuring->supervisor, arena, repository));
	TRY(scratch_open(arena_printf(arena, "%s %s", repository->git_dir, call->database),
			 &measuring->scratch));
	measuring->tree = arena_printf(arena, "%s/tree", measuring->scratch.path);
	measuring->recording = arena_printf(arena, "%s/perf.data", measuring->scratch.path);
	return read_headers(call, &measuring->stored);
}

/* An older revision may be measured later, and every verb takes runs in the database's order. */
static struct error *put_in_order(struct measuring *measuring)
{
	struct invocation *call = measuring->call;
	CLEANUP(run_headers_free) struct run_headers headers = {0};
	TRY(read_headers(call, &headers));
	AUTO_FREE text_vec commits = {0};
	AUTO_FREE text_vec tags = {0};
	vec_for_each(run, &headers.runs) {
		if (is_of_series(measuring, *run)) {
			vec_push(&commits, run_meta(*run, "commit"));
			vec_push(&tags, (*run)->tag);
		}
	}
	if (!tags.items)
		return NULL;
	AUTO_FREE index_vec order = {0};
	TRY(repository_order(&measuring->repository, &commits, &order));
	AUTO_FREE text_vec ordered = {0};
	bool moved = false;
	for (size_t i = 0; i < order.count; i++) {
		moved |= i > 0 && order.items[i] < order.items[i - 1];
		vec_push(&ordered, tags.items[order.items[i]]);
	}
	if (!moved)
		return NULL;
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_WRITE, &call->warnings, &store));
	return store_reorder(store, ordered.items, ordered.count);
}

struct error *measuring_do(struct invocation *call,
			   struct error *(*work)(struct measuring *measuring))
{
	struct measuring measuring = {.call = call};
	TRY(parse_request(&measuring));
	struct error *error = relay_open(&measuring.supervisor.relay);
	if (!error)
		error = prepare(&measuring);
	if (!error) {
		error = work(&measuring);
		struct error *ordering = put_in_order(&measuring);
		if (error)
			error_destroy(ordering);
		else
			error = ordering;
	}
	run_headers_free(&measuring.stored);
	scratch_close(&measuring.scratch);
	relay_close(&measuring.supervisor.relay);
	if (error && measuring.supervisor.signal) {
		invocation_flush_warnings(call);
		notice("hsdb: %s", error->message);
		raise(measuring.supervisor.signal);
	}
	return error;
}

static struct error *check_same_meta(const struct measuring *measuring, const struct run *run,
				     const char *key)
{
	const char *stored = run_meta(run, key);
	if (text_equal(stored, wanted_meta(measuring, key)))
		return NULL;
	return error_new("%s: the run '%s' was measured with another %s, `%s`; give this one a "
			 "--workload name of its own, or remove that run with hsdb rm",
			 measuring->call->database, run->tag, key, stored ? stored : "hsdb record");
}

struct error *measuring_plan(struct measuring *measuring, const struct revision *revision,
			     struct revision_run **ret)
{
	struct invocation *call = measuring->call;
	const char *workload = wanted_meta(measuring, "workload");
	struct revision_run *run = *ret = ARENA_NEW(&call->arena, struct revision_run, 1);
	run->revision = *revision;
	run->tag = workload ? arena_printf(&call->arena, "%s/%s", revision->name, workload)
			    : revision->name;
	/* By its commit, since short hashes grow and tags are added. */
	bool taken = false;
	vec_for_each(stored, &measuring->stored.runs) {
		taken |= text_equal((*stored)->tag, run->tag);
		if (!is_of_series(measuring, *stored) ||
		    !text_equal(run_meta(*stored, "commit"), revision->commit))
			continue;
		run->tag = arena_strdup(&call->arena, (*stored)->tag);
		run->recordings = (*stored)->profile_count;
		TRY(check_same_meta(measuring, *stored, "command"));
		TRY(check_same_meta(measuring, *stored, "build"));

		return check_same_meta(measuring, *stored, "recorder");
	}
	if (taken)
		return error_new(
			"%s: the tag '%s' is taken by a run that is no measurement of this "
			"commit; pass --workload NAME or another --db, or use hsdb rename",
			call->database, run->tag);
	return store_check_tag(call->database, run->tag, PUT_APPEND);
}

static void pass_over(struct revision_run *run, const char *failure, const char *cause)
{
	run->failure = failure;
	notice("hsdb: %s %s: %s", run->tag, failure, cause);
}

static void show_last_lines(struct buffer *log)
{
	AUTO_FREE text_vec lines = {0};
	for (char *rest = (char *)buffer_text(log); rest && *rest;)
		vec_push(&lines, strsep(&rest, "\n"));
	for (size_t i = lines.count - MIN(lines.count, LOG_LINES); i < lines.count; i++)
		notice("    %s", lines.items[i]);
}

/* Runs a command in the revision's copy of the current folder. */
static struct error *run_in_tree(struct measuring *measuring, struct revision_run *run,
				 const char *const *words, enum child_output keep,
				 const char *failure)
{
	struct invocation *call = measuring->call;
	const char *prefix = measuring->repository.prefix;
	AUTO_FREE char *folder = xasprintf("%s/%s", measuring->tree, prefix);
	folder[strlen(folder) - 1] = '\0'; /* a slash */
	CLEANUP(child_free) struct child child = {.words = words, .folder = folder};
	child.keep = flag_given(&call->arguments, "verbose") ? OUTPUT_SHOWN : keep;
	TRY(child_run(&measuring->supervisor, &child));
	if (!child.status)
		return NULL;
	pass_over(run, failure,
		  WIFEXITED(child.status)
			  ? arena_printf(&call->arena, "exit status %d", WEXITSTATUS(child.status))
			  : strsignal(WTERMSIG(child.status)));
	show_last_lines(&child.log);
	return NULL;
}

static struct error *build(struct measuring *measuring, struct revision_run *run)
{
	struct error *error =
		repository_check_out(&measuring->repository, run->revision.commit, measuring->tree);
	if (error && !measuring->supervisor.signal) {
		pass_over(run, "could not be checked out", error->message);
		error_destroy(error);
		return NULL;
	}
	TRY(error);
	return run_in_tree(measuring, run, WORDS("sh", "-c", wanted_meta(measuring, "build")),
			   OUTPUT_LOGGED, "did not build");
}

static void warn_of_outside_program(const struct measuring *measuring, const struct run *part)
{
	for (size_t i = 0; i < part->module_count; i++)
		if (text_starts_with(part->modules[i].path, measuring->tree))
			return;
	warnings_add(
		&measuring->call->warnings,
		"%s: none of its samples is in a file of the revision's tree; unless the build "
		"installs the program, name it by a relative path, as in ./build/program",
		wanted_meta(measuring, "command"));
}

static struct error *store_recording(struct measuring *measuring, struct revision_run *run)
{
	struct invocation *call = measuring->call;
	CLEANUP(run_destroyp) struct run *part = NULL;
	CLEANUP(error_destroyp)
	struct error *unreadable = read_recording(call, measuring->recording, &part);
	unlink(measuring->recording);
	if (unreadable) {
		pass_over(run, "gave no recording", unreadable->message);
		return NULL;
	}
	warn_of_outside_program(measuring, part);

	struct put_request request = measuring->request;
	add_meta(&call->arena, &request, "commit", run->revision.commit);
	add_meta(&call->arena, &request, "date", run->revision.date);
	request.tag = run->tag;
	request.parts = (const struct run *const[]){part};
	request.part_count = 1;
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(call->database, STORE_CREATE, &call->warnings, &store));
	TRY(store_put(store, &request));
	run->recordings++;
	run->added++;
	return NULL;
}

static struct error *move_tree(const char *from, const char *to)
{
	return rename(from, to) ? error_os(errno, from, "do not let the command move its tree")
				: NULL;
}

/*
 * Every revision is built and run at one path, and waits under another. So paths in the binaries
 * and the environment are equal, and do not shift code or data from one revision to the next.
 */
static struct error *take_turn(struct measuring *measuring, struct revision_run *run,
			       const char *progress, size_t repeats)
{
	AUTO_FREE char *waiting = xasprintf("%s/%s", measuring->scratch.path, run->revision.commit);
	if (run->built) {
		TRY(move_tree(waiting, measuring->tree));
	} else {
		notice("%s %s: building", progress, run->tag);
		TRY(build(measuring, run));
	}
	if (!run->failure) {
		notice("%s %s: recording %zu of %zu", progress, run->tag, run->recordings + 1,
		       repeats);
		TRY(run_in_tree(measuring, run, measuring->recorder, OUTPUT_DROPPED,
				"did not run"));
	}
	if (!run->failure)
		TRY(store_recording(measuring, run));
	run->built = !run->failure && (run->recordings < repeats || measuring->keeps_trees);
	if (run->built)
		return move_tree(measuring->tree, waiting);
	remove_tree(measuring->tree);
	unlink(measuring->recording);
	return NULL;
}

static size_t recordings_left(const struct revision_run *run, size_t repeats)
{
	return run->failure ? 0 : repeats - MIN(run->recordings, repeats);
}

struct error *measuring_record(struct measuring *measuring, struct revision_run *const *runs,
			       size_t count, size_t repeats)
{
	size_t done = 0;
	for (size_t turn = 0; turn < repeats; turn++) {
		for (size_t i = 0; i < count; i++) {
			if (runs[i]->failure || runs[i]->recordings > turn)
				continue;
			if (!measuring->recorder)
				choose_recorder(measuring);
			size_t total = done;
			for (size_t other = 0; other < count; other++)
				total += recordings_left(runs[other], repeats);
			AUTO_FREE char *progress = xasprintf("[%zu/%zu]", done + 1, total);
			TRY(take_turn(measuring, runs[i], progress, repeats));
			done += !runs[i]->failure;
		}
	}
	return NULL;
}
