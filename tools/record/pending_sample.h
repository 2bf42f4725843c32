/*
 * Takes one sample: a stopped thread's IP and the branches that follow it. Mostly they can be
 * foreseen. Where one cannot, the thread runs to a hardware breakpoint on it, and the emulation
 * starts again from there. The program's code is never changed.
 */
#pragma once

#include <signal.h>
#include <sys/user.h>

#include "tools/record/lookahead.h"

/* Starts zeroed. */
struct pending_sample {
	uint64_t ip, weight;
	branch_vec branches; /* oldest first */
	uint64_t breakpoint; /* where the thread is headed, or 0 if no sample is under way */
	size_t settled;	     /* how many of the branches come before that */
	uint64_t blocked;    /* the signal mask to put back */
};

enum sample_progress {
	SAMPLE_DONE,
	SAMPLE_RUNNING, /* resume with PTRACE_SYSCALL, and call pending_sample_extend() at the trap
			 */
	SAMPLE_NO_BREAKPOINT, /* done, and short because the kernel refused one */
};

/* Adds branches from where the thread has stopped: at the sample's IP, or at the breakpoint. */
enum sample_progress pending_sample_extend(struct pending_sample *sample,
					   struct lookahead *lookahead, pid_t tid,
					   const struct user_regs_struct *regs, size_t depth);

/* Takes any breakpoint out of the stopped thread. The branches foreseen so far are kept. */
void pending_sample_end(struct pending_sample *sample, pid_t tid);

bool is_breakpoint(const siginfo_t *info);
