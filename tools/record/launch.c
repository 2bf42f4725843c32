/* Starts a command in two steps, so that it can be traced from its first instruction. */
#include "tools/record/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

enum { EXIT_NOT_RUN = 127 };

static _Noreturn void run_child(const char *const *command, struct relay *relay, int channel)
{
	char go;
	if (read_fully(channel, &go, 1) == 1) {
		relay_close(relay);
		execvp(command[0], (char *const *)command);
		int number = errno;
		send(channel, &number, sizeof number, MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

struct error *launch_prepare(const char *const *command, struct relay *relay, struct launch *ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, command[0], "raise `ulimit -n`");
	CLEANUP(close_fd) int theirs = ends[1];
	pid_t pid = fork();
	if (pid <= 0)
		close_fd(&ends[0]);
	if (pid < 0)
		return error_os(errno, command[0], "raise `ulimit -u`");
	if (pid == 0)
		run_child(command, relay, theirs);
	*ret = (struct launch){pid, ends[0]};
	return NULL;
}

void launch_release(const struct launch *launch)
{
	send(launch->channel, "", 1, MSG_NOSIGNAL);
}

struct error *launch_failure(const struct launch *launch, const char *program)
{
	int number;
	if (recv(launch->channel, &number, sizeof number, MSG_DONTWAIT) != sizeof number)
		return NULL;
	return error_os(number, program, "name a program that can be run");
}

void launch_close(struct launch *launch)
{
	close_fd(&launch->channel);
}
