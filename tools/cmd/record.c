/* hsdb record: a recording with branch stacks, with or without the hardware. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/cli/ingesting.h"
#include "tools/record/hardware.h"
#include "tools/record/software.h"

enum { DEFAULT_DEPTH = 32, MAX_DEPTH = 1024, EXIT_BY_SIGNAL = 128 };

static const struct flag record_flags[] = {
	{.name = "output",
	 .letter = 'o',
	 .value = "FILE",
	 .help = "the recording (default: perf.data); an earlier one is kept as FILE.old"},
	{.name = "freq",
	 .letter = 'F',
	 .value = "HZ",
	 .help = "samples per second of CPU time (default: perf's; in software 5000, or 2000 with "
		 "-p)"},
	{.name = "depth", .value = "N", .help = "branches per sample in software (default: 32)"},
	{.name = "software", .help = "sample in software even where there is branch hardware"},
	{.name = "pid", .letter = 'p', .value = "PID", .help = "record a process that is running"},
	{.name = "duration", .value = "SECONDS", .help = "with -p, stop after this long"},
	{0},
};

static struct error *parse_job(const struct arguments *arguments, struct record_job *job)
{
	uint64_t depth = DEFAULT_DEPTH, pid = 0;
	TRY(flag_count(arguments, "depth", 1, MAX_DEPTH, &depth));
	TRY(flag_count(arguments, "freq", 1, MAX_FREQUENCY, &job->frequency));
	TRY(flag_count(arguments, "pid", 1, INT32_MAX, &pid));
	TRY(flag_number(arguments, "duration", 0.001, 1e9, &job->duration));
	job->depth = (unsigned)depth;
	job->pid = (pid_t)pid;
	job->command = arguments->operands.count ? arguments->operands.items : NULL;
	job->output =
		flag_given(arguments, "output") ? flag_value(arguments, "output") : "perf.data";

	if (!*job->output || text_equal(job->output, "-"))
		return error_new("-o: a recording needs a file; name one");
	if (pid && job->command)
		return error_new(
			"%s: -p records a process that is running, so it takes no command; "
			"limit the time with --duration",
			job->command[0]);
	if (!pid && !job->command)
		return error_new(
			"record: there is nothing to record; write `hsdb record -- COMMAND` "
			"or `hsdb record -p PID`");
	if (!pid && job->duration > 0)
		return error_new("--duration: it needs -p; limit a command by `timeout SECONDS "
				 "COMMAND`");
	return NULL;
}

static bool is_in_table(const struct flag *flag, const struct flag *table)
{
	while (table->name && table != flag)
		table++;
	return table == flag;
}

/* Checks ingest's flags before the program runs, and takes out record's own. */
static struct error *prepare_ingest(struct invocation *call)
{
	struct arguments *arguments = &call->arguments;
	bool tagged = flag_given(arguments, "tag");
	if (flag_given(arguments, "cpu"))
		return error_new("--cpu: hsdb's recordings do not give a sample's CPU; record with "
				 "`perf record -b --sample-cpu`, and ingest that");
	size_t kept = 0;
	vec_for_each(given, &arguments->flags) {
		if (!tagged && (is_in_table(given->flag, tagging_flags) ||
				is_in_table(given->flag, reading_flags)))
			return error_new("--%s: it applies to ingesting the recording; add --tag",
					 given->flag->name);
		/* To ingest, --pid would be a filter that drops the process's children. */
		if (!text_equal(given->flag->name, "pid"))
			arguments->flags.items[kept++] = *given;
	}
	arguments->flags.count = kept;
	return tagged ? check_tagging(call) : NULL;
}

static struct error *record(struct invocation *call, const struct record_job *job,
			    struct record_outcome *ret)
{
	CLEANUP(relay_close) struct relay relay;
	TRY(relay_open(&relay));
	if (!flag_given(&call->arguments, "software")) {
		const char *obstacle = hardware_obstacle();
		if (!obstacle && flag_given(&call->arguments, "depth"))
			warnings_add(&call->warnings, "--depth: the processor sets the depth; it "
						      "applies only with --software");
		if (!obstacle)
			return hardware_record(job, &relay, &call->warnings, ret);
		notice("hsdb: %s; sampling in software", obstacle);
	}
	TRY(software_record(job, &relay, &call->warnings, ret));
	notice("%s: %" PRIu64 " samples, %" PRIu64 " branches", job->output, ret->samples,
	       ret->branches);
	if (!ret->samples)
		warnings_add(&call->warnings,
			     "%s: the program used too little CPU time for a sample; let it run "
			     "longer, or raise -F",
			     job->output);
	return NULL;
}

static bool is_regular_file(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/*
 * An earlier recording becomes FILE.old. If nothing could be recorded it is put back, and so is the
 * FILE.old before it, which `hsdb diff` compares it with.
 */
static struct error *record_keeping_old(struct invocation *call, const struct record_job *job,
					struct record_outcome *ret)
{
	const char *old = arena_printf(&call->arena, "%s.old", job->output);
	const char *older = arena_printf(&call->arena, "%s.old.tmp", job->output);
	bool replacing = is_regular_file(job->output);
	bool has_older = replacing && is_regular_file(old) && rename(old, older) == 0;
	if (replacing && rename(job->output, old)) {
		int number = errno;
		if (has_older)
			rename(older, old);
		return error_os(number, old, "choose another file with -o");
	}

	struct error *error = record(call, job, ret);
	if (!error || ret->samples || (ret->cut_short && is_regular_file(job->output))) {
		if (has_older)
			unlink(older);
	} else if (replacing) {
		if (rename(old, job->output) == 0 && has_older)
			rename(older, old);
	} else if (is_regular_file(job->output)) {
		unlink(job->output);
	}
	return error;
}

/* A shell tells a death by signal from an exit: it ends a loop at Ctrl-C only for the first. */
static void end_as_the_command_did(struct invocation *call, int status)
{
	if (WIFEXITED(status)) {
		call->exit_status = WEXITSTATUS(status);
		return;
	}
	int number = WTERMSIG(status);
	call->exit_status = EXIT_BY_SIGNAL + number;
	invocation_flush_warnings(call);
	prctl(PR_SET_DUMPABLE, 0); /* hsdb's core must not replace the program's */
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}

static struct error *run_record(struct invocation *call)
{
	struct record_job job = {0};
	struct record_outcome outcome = {0};
	TRY(parse_job(&call->arguments, &job));
	TRY(prepare_ingest(call));
	invocation_flush_warnings(call);
	TRY(record_keeping_old(call, &job, &outcome));
	if (flag_given(&call->arguments, "tag")) {
		if (job.command && outcome.status)
			warnings_add(&call->warnings,
				     "%s: it did not exit with status 0, so its run may be partial",
				     job.command[0]);
		TRY(ingest_and_store(call, &job.output, 1));
	}
	end_as_the_command_did(call, outcome.status);
	return NULL;
}

const struct command record_command = {
	.name = "record",
	.operands = "[--] COMMAND [ARG...]",
	.summary = "record a command's branch stacks, with or without the hardware",
	.description =
		"Runs `perf record -b -g` where the processor has branch stacks. Elsewhere it says "
		"so "
		"and samples an x86-64 program in software, which gives chains, callers and hits "
		"but no "
		"cycles. Threads and child processes are followed. Ctrl-C leaves a valid file.\n\n"
		"The command's input, output and exit status are its own. With -p, a running "
		"process is recorded until it ends, until Ctrl-C, or for --duration. With --tag, "
		"the recording is ingested straight away.",
	.example = "hsdb record --tag v1 -- ./server --benchmark\n"
		   "hsdb record -o busy.data -p 1234 --duration 10",
	.max_operands = SIZE_MAX,
	.operands_end_options = true,
	.flags = {record_flags, tagging_flags, reading_flags},
	.run = run_record,
};
