/* Puts threads under ptrace without stopping them, or says what forbids it. */
#include "tools/record/attach.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/file.h"

static bool seize(pid_t tid)
{
	long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
		       PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
	return ptrace(PTRACE_SEIZE, tid, 0, options) == 0;
}

static long yama_scope(void)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	if (!file_read("/proc/sys/kernel/yama/ptrace_scope", 64, &text))
		return 0;
	return strtol(buffer_text(&text), NULL, 10);
}

static struct error *refusal(int number, const char *name, pid_t tid, bool is_child)
{
	if (number == ESRCH)
		return error_new("%s: there is no such process; give the id of a running one",
				 name);
	uint64_t tracer = proc_status(tid, "TracerPid", 10);
	if (tracer)
		return error_new("%s: process %ju traces it already; end that debugger or tracer",
				 name, (uintmax_t)tracer);
	if (!is_child && geteuid() && proc_status(tid, "Uid", 10) != getuid())
		return error_new("%s: it belongs to another user; record as that user, or as root",
				 name);
	long scope = yama_scope(), highest = is_child ? 1 : 0;
	if (scope >= 3)
		return error_new(
			"%s: kernel.yama.ptrace_scope is 3, which forbids ptrace; lower it "
			"in /etc/sysctl.d and reboot",
			name);
	if (scope > highest && geteuid())
		return error_new(
			"%s: kernel.yama.ptrace_scope is %ld, which forbids tracing it; run "
			"`sudo sysctl kernel.yama.ptrace_scope=%ld`, or record as root",
			name, scope, highest);
	return error_new("%s: ptrace is forbidden (%s); in a container add `--cap-add SYS_PTRACE`, "
			 "or allow ptrace in the seccomp, SELinux or AppArmor policy",
			 name, strerror(number));
}

struct error *attach_child(pid_t pid, const char *program)
{
	return seize(pid) ? NULL : refusal(errno, program, pid, true);
}

struct error *attach_process(pid_t pid, pid_vec *threads)
{
	AUTO_FREE char *name = xasprintf("process %d", pid);
	/* Threads that are not traced yet can start more, so repeat until none is new. */
	for (size_t known = SIZE_MAX; known != threads->count;) {
		known = threads->count;
		AUTO_FREE pid_vec present = {0};
		proc_threads(pid, &present);
		vec_for_each(tid, &present) {
			if (seize(*tid)) {
				vec_push(threads, *tid);
				continue;
			}
			int number = errno;
			if (proc_status(*tid, "TracerPid", 10) != (uint64_t)getpid() &&
			    !proc_has_ended(*tid))
				return refusal(number, name, *tid, false);
		}
	}
	return threads->count ? NULL : refusal(ESRCH, name, pid, false);
}
