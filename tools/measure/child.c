/* Runs a program to its end, away from the terminal. */
#include "tools/measure/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum { EXIT_NOT_RUN = 127, GRACE_TICKS = 200, TICK_MICROSECONDS = 10000 };

void add_words(text_vec *all, const char *const *words)
{
	for (; *words; words++)
		vec_push(all, *words);
}

static _Noreturn void become(const struct child *child, struct relay *relay, int input, int output,
			     int log)
{
	/* In a session of its own it cannot wait for a password, and one signal reaches all of it.
	 */
	setsid();
	relay_close(relay);
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(input, STDIN_FILENO);
	if (child->keep != OUTPUT_SHOWN)
		dup2(log, STDERR_FILENO);
	dup2(child->keep == OUTPUT_APART     ? output
	     : child->keep == OUTPUT_DROPPED ? nothing
					     : STDERR_FILENO,
	     STDOUT_FILENO);
	if (child->folder && (chdir(child->folder) || setenv("PWD", child->folder, 1))) {
		perror(child->folder);
	} else {
		execvp(child->words[0], (char *const *)child->words);
		perror(child->words[0]);
	}
	_exit(EXIT_NOT_RUN);
}

/* Compilers remove their temporary files at SIGTERM, so they get a moment for that. */
static void end_group(pid_t leader)
{
	if (kill(-leader, SIGTERM))
		kill(leader, SIGTERM); /* it has no group yet */
	bool running = true;
	for (int tick = 0; tick < GRACE_TICKS; tick++) {
		running = running && waitpid(leader, NULL, WNOHANG) == 0;
		if (!running && kill(-leader, 0))
			return;
		usleep(TICK_MICROSECONDS);
	}
	kill(-leader, SIGKILL);
	if (running)
		waitpid(leader, NULL, 0);
}

static void read_back(int fd, struct buffer *text)
{
	off_t size = MAX(lseek(fd, 0, SEEK_END), 0);
	ssize_t got = pread_fully(fd, buffer_reserve(text, (size_t)size), (size_t)size, 0);
	text->size += (size_t)MAX(got, 0);
}

struct error *child_run(struct supervisor *supervisor, struct child *child)
{
	/* Files, unlike pipes, do not make hsdb wait for a daemon that a build leaves running. */
	CLEANUP(close_fd) int output = memfd_create("output", MFD_CLOEXEC);
	CLEANUP(close_fd) int log = memfd_create("log", MFD_CLOEXEC);
	CLEANUP(close_fd) int input = memfd_create("input", MFD_CLOEXEC);
	if (output < 0 || log < 0 || input < 0)
		return error_os(errno, child->words[0], "raise `ulimit -n`");
	if (child->input && pwrite(input, child->input, strlen(child->input), 0) < 0)
		return error_os(errno, child->words[0], "free some memory");
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, child->words[0], "raise `ulimit -u`");
	if (pid == 0)
		become(child, &supervisor->relay, input, output, log);

	do {
		bool shared;
		int number = relay_take(&supervisor->relay, &shared);
		if (number) {
			supervisor->signal = number;
			end_group(pid);
			return error_new("interrupted; the same command goes on from here");
		}
	} while (waitpid(pid, &child->status, WNOHANG) == 0);
	/* What it left running would disturb the next measurement. */
	if (kill(-pid, 0) == 0)
		end_group(pid);
	read_back(output, &child->output);
	read_back(log, &child->log);
	return NULL;
}

void child_free(struct child *child)
{
	buffer_free(&child->output);
	buffer_free(&child->log);
}
