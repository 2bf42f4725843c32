/*
 * Runs a command, and kills it with SIGKILL as it enters its Nth system call that can change a file
 * or a lock. With -s it stops there instead, says "stopped", and goes on when its input ends.
 *
 * usage: killat [-s] N COMMAND [ARG...]
 *
 * It exits with 137 after killing, with 125 if it cannot trace, and otherwise as the command does.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum { CANNOT_TRACE = 125, BY_SIGNAL = 128, SYSCALL_STOP = SIGTRAP | 0x80 };

static const long changing_calls[] = {
	SYS_write,     SYS_writev,    SYS_pwrite64,  SYS_pwritev,   SYS_fsync,
	SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_flock,	    SYS_fchmod,
	SYS_fchown,    SYS_unlinkat,  SYS_mkdirat,   SYS_renameat2,
#ifdef SYS_renameat
	SYS_renameat,
#endif
#ifdef SYS_rename
	SYS_rename,    SYS_unlink,    SYS_mkdir,     SYS_rmdir,
#endif
};

static bool enters_changing_call(pid_t thread)
{
	struct __ptrace_syscall_info info;
	if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) <= 0)
		err(CANNOT_TRACE, "PTRACE_GET_SYSCALL_INFO");
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return false;
	if (info.entry.nr == SYS_openat)
		return info.entry.args[2] & O_CREAT;
	for (size_t i = 0; i < ARRAY_COUNT(changing_calls); i++)
		if (info.entry.nr == (uint64_t)changing_calls[i])
			return true;
	return false;
}

static pid_t start(char **command)
{
	pid_t child = fork();
	if (!child) {
		/* LeakSanitizer does not work under ptrace. */
		setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execvp(command[0], command);
		err(CANNOT_TRACE, "%s", command[0]);
	}
	int status;
	if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status) ||
	    ptrace(PTRACE_SETOPTIONS, child, NULL,
		   (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL)) != 0)
		errx(CANNOT_TRACE, "cannot trace %s", command[0]);
	ptrace(PTRACE_SYSCALL, child, NULL, NULL);
	return child;
}

static void pause_until_input_ends(void)
{
	puts("stopped");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

int main(int count, char **words)
{
	bool stops = count > 1 && strcmp(words[1], "-s") == 0;
	uint64_t point, seen = 0;
	if (count < 3 + stops || !text_to_u64(words[1 + stops], &point))
		errx(2, "usage: killat [-s] N COMMAND [ARG...]");
	pid_t child = start(words + 2 + stops);
	int status;
	for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
		if (!WIFSTOPPED(status) && thread == child)
			return WIFEXITED(status) ? WEXITSTATUS(status)
						 : BY_SIGNAL + WTERMSIG(status);
		if (!WIFSTOPPED(status) || (seen >= point && !stops))
			continue;
		long number = WSTOPSIG(status);
		if (number == SYSCALL_STOP && enters_changing_call(thread) && ++seen == point) {
			if (stops)
				pause_until_input_ends();
			else
				kill(child, SIGKILL);
		}
		bool is_tracing = number == SYSCALL_STOP || number == SIGTRAP || number == SIGSTOP;
		ptrace(PTRACE_SYSCALL, thread, NULL, is_tracing ? 0 : number);
	}
	err(CANNOT_TRACE, "waitpid");
}
