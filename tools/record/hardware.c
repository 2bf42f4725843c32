/*
 * Records with the processor's branch stacks, by running `perf record`.
 *
 * perf ends a command of its own with SIGTERM at Ctrl-C. So hsdb starts the command, and perf
 * attaches to it from outside the job. perf's own command is `cat`, which it starts once it is
 * recording: the echo of a byte says so, and the end of its input makes perf finish.
 */
#include "tools/record/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "ingest/perf/perf_format.h"
#include "tools/record/clock.h"
#include "tools/record/launch.h"
#include "tools/record/probe.h"

/* Starts perf in a session of its own, on `fd` for input and output. Returns its id, or -1. */
static pid_t spawn_perf(const char *const *words, int fd, bool quiet)
{
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	for (int stream = 0; stream <= (quiet ? STDERR_FILENO : STDOUT_FILENO); stream++)
		posix_spawn_file_actions_adddup2(&files, fd, stream);
	pid_t pid;
	errno = posix_spawnp(&pid, "perf", &files, &attributes, (char *const *)words, environ);
	if (errno)
		pid = -1;
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return pid;
}

static bool perf_succeeds(const char *const *words)
{
	CLEANUP(close_fd) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	pid_t pid = spawn_perf(words, nothing, true);
	int status;
	return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static bool processor_has(const char *flag)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	if (!file_read(probe_processor_file(), 64 << 20, &text))
		return false;
	char *rest = (char *)buffer_text(&text);
	while (rest)
		if (strcmp(strsep(&rest, " \n"), flag) == 0)
			return true;
	return false;
}

static enum branch_hardware hardware_here(void)
{
	return processor_has("brs") ? HARDWARE_ON_BRANCHES : HARDWARE_ON_CYCLES;
}

const char *hardware_obstacle(void)
{
	int number = probe_branch_stacks(hardware_here());
	if (number == EACCES || number == EPERM)
		return "perf events are forbidden here (see kernel.perf_event_paranoid, or the "
		       "container's seccomp profile)";
	if (number && hardware_here() == HARDWARE_ON_BRANCHES)
		return "this processor has BRS, but the kernel lacks CONFIG_PERF_EVENTS_AMD_BRS";
	if (number)
		return "this machine has no branch stacks";
	/* Ubuntu's perf is a script that fails without a package for the running kernel. */
	return perf_succeeds((const char *[]){"perf", "--version", NULL})
		       ? NULL
		       : "this machine has branch stacks, but perf is not installed";
}

static void add_option(text_vec *words, const char *name, const char *value)
{
	vec_push(words, name);
	vec_push(words, value);
}

static void add_sampling(const struct record_job *job, struct arena *arena,
			 struct warnings *warnings, text_vec *words)
{
	/* Unless the stack freezes at a sample, the interrupt's own branches would fill it. */
	if (processor_has("amd_lbr_v2") && !processor_has("amd_lbr_pmc_freeze"))
		add_option(words, "-j", "any,u");
	else
		vec_push(words, "-b");
	if (hardware_here() == HARDWARE_ON_CYCLES) {
		if (job->frequency)
			add_option(words, "-F", arena_printf(arena, "%" PRIu64, job->frequency));
		return;
	}
	/* A core takes about one branch in a nanosecond. An odd period stays out of step with
	 * loops. */
	uint64_t period = job->frequency ? SECOND / job->frequency | 1 : 1000003;
	add_option(words, "-e", "cpu/branch-brs/");
	add_option(words, "-c", arena_printf(arena, "%" PRIu64, period));
	warnings_add(warnings,
		     "%s: this processor gives branch stacks only by counting taken branches, so "
		     "hits are shares of those; pass --software for shares of time",
		     job->output);
}

static void write_command(const struct record_job *job, pid_t pid, struct arena *arena,
			  struct warnings *warnings, text_vec *words)
{
	add_option(words, "perf", "record");
	add_option(words, "-o", job->output);
	add_sampling(job, arena, warnings, words);
	add_option(words, "--call-graph", "fp");
	/* Without this, perf gives no build id to a library that only branches have entered. */
	vec_push(words, "--buildid-all");
	/* Where ids in mmap records are the default, they replace the table that has the vdso's. */
	if (perf_succeeds(
		    (const char *[]){"perf", "record", "--no-buildid-mmap", "--dry-run", NULL}))
		vec_push(words, "--no-buildid-mmap");
	add_option(words, "-p", arena_printf(arena, "%d", pid));
	add_option(words, "--", "cat");
	vec_push(words, NULL);
}

/* Passes signals on until the command ends, and returns its status. */
static int await_command(pid_t pid, const struct relay *relay)
{
	int status = 0;
	while (waitpid(pid, &status, WNOHANG) == 0) {
		bool shared;
		int number = relay_take(relay, &shared);
		if (number && !shared)
			kill(pid, number);
	}
	return status;
}

/* Waits for a signal, the end of the time, or the end of perf, which ends with the process. */
static void await_end(const struct record_job *job, const struct relay *relay, int channel)
{
	uint64_t end = job->duration > 0 ? time_after(job->duration) : NEVER;
	struct pollfd ready[] = {{relay->fd, POLLIN, 0}, {channel, POLLIN, 0}};
	bool shared;
	while (poll_until(ready, ARRAY_COUNT(ready), end) && !ready[1].revents &&
	       !relay_take(relay, &shared))
		continue;
}

/* perf's exit status does not tell whether it failed. */
static bool is_finished_recording(const char *path)
{
	struct perf_file_header header;
	CLEANUP(close_fd) int fd = open_regular(path);
	if (fd < 0)
		return errno == EINVAL;
	return read_fully(fd, &header, sizeof header) == sizeof header && header.data.size;
}

static struct error *check_recording(const struct record_job *job, int perf_status,
				     struct record_outcome *ret)
{
	if (is_finished_recording(job->output))
		return NULL;
	ret->cut_short = WIFSIGNALED(perf_status);
	if (ret->cut_short)
		return error_new("%s: perf was killed by signal %d, so the recording is cut short; "
				 "ingest what it holds, or record again",
				 job->output, WTERMSIG(perf_status));
	return error_new("%s: perf recorded nothing; see its message, or pass --software",
			 job->output);
}

struct error *hardware_record(const struct record_job *job, struct relay *relay,
			      struct warnings *warnings, struct record_outcome *ret)
{
	CLEANUP(launch_close) struct launch command = {job->pid, -1};
	if (job->command)
		TRY(launch_prepare(job->command, relay, &command));
	CLEANUP(arena_free) struct arena arena = {0};
	AUTO_FREE text_vec words = {0};
	write_command(job, command.pid, &arena, warnings, &words);

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "record", "raise `ulimit -n`");
	CLEANUP(close_fd) int channel = ends[0];
	pid_t perf = spawn_perf(words.items, ends[1], false);
	close_fd(&ends[1]);
	if (perf < 0)
		return error_os(errno, "perf", "pass --software");

	char byte = 0;
	bool recording =
		send(channel, &byte, 1, MSG_NOSIGNAL) == 1 && read_fully(channel, &byte, 1) == 1;
	if (recording && job->command) {
		launch_release(&command);
		ret->status = await_command(command.pid, relay);
	} else if (recording) {
		await_end(job, relay, channel);
	}
	close_fd(&channel);
	int perf_status = 0;
	waitpid(perf, &perf_status, 0);
	if (job->command)
		TRY(launch_failure(&command, job->command[0]));
	return check_recording(job, perf_status, ret);
}
