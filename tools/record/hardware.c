/* Records with the processor's branch stacks, by running `perf record -b`. */
#include "tools/record/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "ingest/perf/perf_format.h"
#include "tools/record/launch.h"
#include "tools/record/probe.h"

typedef VEC(const char *) word_vec;

/* Ubuntu's perf is a script that fails unless a package for the running kernel is there too. */
static bool perf_runs(void)
{
	posix_spawn_file_actions_t quiet;
	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
	pid_t pid;
	int status = -1;
	if (!posix_spawnp(&pid, "perf", &quiet, NULL, (char *[]){"perf", "--version", NULL},
			  environ))
		waitpid(pid, &status, 0);
	posix_spawn_file_actions_destroy(&quiet);
	return status == 0;
}

const char *hardware_obstacle(void)
{
	int number = probe_branch_stacks();
	if (number == EACCES || number == EPERM)
		return "perf events are forbidden here (see kernel.perf_event_paranoid, or the "
		       "container's seccomp profile)";
	if (number)
		return "this machine has no branch stacks";
	return perf_runs() ? NULL : "this machine has branch stacks, but perf is not installed";
}

static void add_option(word_vec *words, const char *name, const char *value)
{
	vec_push(words, name);
	vec_push(words, value);
}

static void write_command(const struct record_job *job, struct arena *arena, word_vec *words)
{
	add_option(words, "perf", "record");
	/* Without this, perf gives no build id to a library that only branches have entered. */
	add_option(words, "-b", "--buildid-all");
	add_option(words, "-o", job->output);
	if (job->frequency)
		add_option(words, "-F", arena_printf(arena, "%" PRIu64, job->frequency));
	if (!job->command)
		add_option(words, "-p", arena_printf(arena, "%d", job->pid));
	if (job->command || job->duration > 0)
		vec_push(words, "--");
	if (job->duration > 0)
		add_option(words, "sleep", arena_printf(arena, "%.3f", job->duration));
	for (const char *const *word = job->command; word && *word; word++)
		vec_push(words, *word);
	vec_push(words, NULL);
}

/* perf exits with the command's status, so only the file tells whether perf itself failed. */
static bool is_finished_recording(const char *path)
{
	struct perf_file_header header;
	CLEANUP(close_fd) int fd = open_regular(path);
	if (fd < 0)
		return errno == EINVAL;
	return read_fully(fd, &header, sizeof header) == sizeof header && header.data.size;
}

struct error *hardware_record(const struct record_job *job, struct relay *relay,
			      struct record_outcome *ret)
{
	CLEANUP(arena_free) struct arena arena = {0};
	AUTO_FREE word_vec words = {0};
	write_command(job, &arena, &words);
	struct launch perf;
	TRY(launch_prepare(words.items, relay, &perf));
	launch_release(&perf);
	close_fd(&perf.channel);

	int status = 0;
	while (waitpid(perf.pid, &status, WNOHANG) == 0) {
		bool shared;
		int number = relay_take(relay, &shared);
		/* These are the two on which perf finishes its file. */
		if (number && !shared)
			kill(perf.pid, number == SIGINT ? SIGINT : SIGTERM);
	}
	if (is_finished_recording(job->output)) {
		*ret = (struct record_outcome){.status = job->command ? status : 0};
		return NULL;
	}
	ret->cut_short = WIFSIGNALED(status);
	if (ret->cut_short)
		return error_new("%s: perf was killed by signal %d, so the recording is cut short; "
				 "ingest what it holds, or record again",
				 job->output, WTERMSIG(status));
	return error_new("%s: perf recorded nothing; see its message, or pass --software",
			 job->output);
}
