/* Hides a stop from the system call that it woke. */
#ifdef __x86_64__

#include "tools/record/restart.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "tools/record/proc.h"
#include "tools/record/registers.h"

/* The kernel turns this result into EINTR if a handler runs, and otherwise calls again. */
enum { ERESTARTNOHAND = 514, SYSCALL_SIZE = 2, MEMORY_DEVICES = 1 };

/* Reads of /dev/zero and /dev/urandom are short only if they are interrupted. */
static bool is_endless_device(pid_t tid, uint64_t fd)
{
	char path[64];
	struct stat status;
	snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
	return !stat(path, &status) && S_ISCHR(status.st_mode) &&
	       major(status.st_rdev) == MEMORY_DEVICES;
}

/* Makes a writev() into a write() of the first piece that is not done. */
static bool find_unwritten(pid_t tid, uint64_t done, struct user_regs_struct *call)
{
	for (uint64_t i = 0; i < call->rdx; i++) {
		uint64_t piece = call->rsi + i * sizeof(struct iovec);
		errno = 0;
		uint64_t base = (uint64_t)ptrace(PTRACE_PEEKDATA, tid, piece, 0);
		uint64_t size = (uint64_t)ptrace(PTRACE_PEEKDATA, tid, piece + sizeof(void *), 0);
		if (errno)
			return false;
		if (done < size) {
			call->rax = SYS_write;
			call->rsi = base + done;
			call->rdx = size - done;
			return true;
		}
		done -= size;
	}
	return false;
}

/* Turns the result of a short transfer into a call for the rest. False if it is not one. */
static bool ask_for_rest(pid_t tid, struct user_regs_struct *call)
{
	uint64_t done = call->rax;
	if ((int64_t)done <= 0)
		return false;
	call->rax = call->orig_rax;
	call->rip -= SYSCALL_SIZE;
	switch (call->orig_rax) {
	case SYS_write:
	case SYS_sendto:
	case SYS_read:
		call->rsi += done;
		call->rdx -= done;
		return (int64_t)call->rdx > 0 &&
		       (call->orig_rax != SYS_read || is_endless_device(tid, call->rdi));
	case SYS_getrandom:
		call->rdi += done;
		call->rsi -= done;
		return (int64_t)call->rsi > 0;
	case SYS_writev:
		return find_unwritten(tid, done, call);
	default:
		return false;
	}
}

static bool is_caught(pid_t tid, int signal)
{
	return signal && proc_status(tid, "SigCgt", 16) & signal_bit(signal);
}

void restart_begin(struct restart *restart, pid_t tid, int signal)
{
	struct user_regs_struct regs;
	if (ptrace(PTRACE_GETREGS, tid, 0, &regs) || !in_system_call(&regs) ||
	    !runs_64_bit_code(&regs))
		return;
	restart->result = regs;
	if ((long long)regs.rax == -EINTR) {
		/* close() has closed the descriptor even so. */
		regs.rax = (unsigned long long)-ERESTARTNOHAND;
		if (regs.orig_rax != SYS_close)
			ptrace(PTRACE_SETREGS, tid, 0, &regs);
	} else if (ask_for_rest(tid, &regs) && !is_caught(tid, signal) &&
		   !ptrace(PTRACE_SETREGS, tid, 0, &regs)) {
		restart->state = RESTART_ISSUED;
	}
}

void restart_advance(struct restart *restart, pid_t tid, bool system_call_stop)
{
	if (restart->state == RESTART_NONE)
		return;
	if (restart->state == RESTART_ISSUED && system_call_stop) {
		restart->state = RESTART_ENTERED;
		return;
	}
	/* It has returned, or another stop came before it began. */
	struct user_regs_struct regs;
	bool progress = restart->state == RESTART_ENTERED &&
			!ptrace(PTRACE_GETREGS, tid, 0, &regs) && (long long)regs.rax > 0;
	if (progress)
		restart->result.rax += regs.rax;
	ptrace(PTRACE_SETREGS, tid, 0, &restart->result);
	restart->state = RESTART_NONE;
	if (progress && restart->result.orig_rax == SYS_writev && regs.rax == regs.rdx)
		restart_begin(restart, tid, 0);
}

#endif
