/* Holds back the signals that would end hsdb, so that they end the command and not the file. */
#include "tools/record/relay.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"

static bool is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *relay_open(struct relay *ret)
{
	static const int others[] = {SIGHUP, SIGPIPE, SIGQUIT, SIGTERM};
	sigset_t held;
	sigemptyset(&held);
	sigaddset(&held, SIGCHLD);
	sigaddset(&held, SIGINT);
	for (size_t i = 0; i < ARRAY_COUNT(others); i++)
		if (!is_ignored(others[i]))
			sigaddset(&held, others[i]);

	/* If SIGCHLD were ignored, children would leave no exit status. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &ret->old_child_action);
	sigprocmask(SIG_BLOCK, &held, &ret->old_mask);
	ret->fd = signalfd(-1, &held, SFD_CLOEXEC);
	return ret->fd < 0 ? error_os(errno, "signalfd", "raise `ulimit -n`") : NULL;
}

int relay_take(const struct relay *relay, bool *shared)
{
	struct signalfd_siginfo info;
	if (read(relay->fd, &info, sizeof info) != sizeof info || info.ssi_signo == SIGCHLD)
		return 0;
	/* A hangup goes to the session's leader alone, which hsdb may be. */
	*shared = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
	/* A script's background job ignores SIGINT, yet `kill -INT` is how scripts end perf. */
	if (info.ssi_signo == SIGINT && is_ignored(SIGINT))
		return *shared ? 0 : SIGTERM;
	return (int)info.ssi_signo;
}

void relay_close(struct relay *relay)
{
	/* What came too late to pass on must not end hsdb half way through its summary. */
	struct sigaction old;
	if (sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &old) == 0)
		sigaction(SIGINT, &old, NULL);
	close_fd(&relay->fd);
	sigaction(SIGCHLD, &relay->old_child_action, NULL);
	sigprocmask(SIG_SETMASK, &relay->old_mask, NULL);
}
