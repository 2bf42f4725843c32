/*
 * Hides a stop from the system call that it woke. Polling can wake one, and so can a signal that
 * the program ignores, since the kernel shows even those to a tracer. Most calls restart by
 * themselves. These are for the ones that fail with EINTR or transfer less than was asked.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

/* The rest of a transfer, which the thread is made to ask for as a call of its own. */
struct restart {
	enum { RESTART_NONE, RESTART_ISSUED, RESTART_ENTERED } state;
	struct user_regs_struct result; /* what the program will see, so far */
};

/*
 * Call it at a stop outside any system call, or on the way out of one. `signal` is the one about
 * to be delivered, or 0. Unless `restart->state` is then RESTART_NONE, resume with PTRACE_SYSCALL.
 */
void restart_begin(struct restart *restart, pid_t tid, int signal);

/* Call it first at every stop. */
void restart_advance(struct restart *restart, pid_t tid, bool system_call_stop);
