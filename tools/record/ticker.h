/*
 * Decides when a thread is due for a sample.
 *
 * Where perf events are allowed, the kernel counts the thread's CPU time and sends it a SIGSTOP,
 * which cannot be blocked, when a period ends in user code. The tracer swallows the signal, and no
 * system call is ever interrupted. Elsewhere the tracer polls: it interrupts threads that it finds
 * running, and weighs each sample by the CPU time since the last.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tools/record/clock.h"

struct ticker {
	pid_t tid;
	int fd;	    /* the perf event, or -1 */
	void *page; /* or NULL. With no descriptor to spare, it holds an event of a fixed period */
	uint64_t period; /* in nanoseconds, on average */
	uint64_t ticks;
	uint64_t due;	   /* when to poll next, or NEVER */
	uint64_t cpu_time; /* of a polled thread, when its period began */
	uint64_t turns;	   /* its turns on a processor, at its last stop */
	bool paused;
	bool lacks_resources; /* it is polled only because a limit was reached */
};

/*
 * Opens a ticker and starts its first period. One with a period of 0 never ticks. Unless
 * `may_stop`, it sends no SIGSTOP, and so is polled.
 */
struct ticker ticker_open(pid_t tid, uint64_t period, bool may_stop);

static inline bool ticker_is_polled(const struct ticker *ticker)
{
	return ticker->fd < 0 && !ticker->page;
}

/*
 * Starts the next period. Call it last before the thread resumes, so that tracing is not counted.
 */
void ticker_start(struct ticker *ticker);

/* Lets the thread run without ticks until the next start. A stopped one needs no pause. */
void ticker_pause(struct ticker *ticker);

/* Call it before resuming the thread from any stop, unless a sample is still being taken. */
void ticker_note_stop(struct ticker *ticker);

/* At `due`: whether to interrupt the thread now. If so, it is not due again until it is started. */
bool ticker_poll(struct ticker *ticker);

/* For a thread that a tick has stopped: the nanoseconds that a sample stands for. 0 to skip it. */
uint64_t ticker_weight(struct ticker *ticker, bool in_kernel);

bool is_tick(const siginfo_t *info);

/* No tick is sent after this, though one may be pending. */
void ticker_close(struct ticker *ticker);
