/* Answers the stops of traced threads: takes samples, and passes on all that is the program's. */
#pragma once

#include "tools/record/threads.h"

/* Set `depth` and what `threads` needs, and zero the rest. */
struct sampler {
	struct traced_threads threads;
	size_t depth;
	struct lookahead lookahead;
	struct caller_finder callers;
	uint64_t samples, branches;
};

/*
 * Handles one status from waitpid(), and resumes the thread. Returns the signal given to it, or 0.
 */
int sampler_handle(struct sampler *sampler, pid_t tid, int status);

/* Interrupts the threads that are due, and returns when to call again, or NEVER. */
uint64_t sampler_poll(struct sampler *sampler);

/* Takes no new samples from now on. */
void sampler_wind_down(struct sampler *sampler);

/*
 * After that: whether every thread is free of breakpoints and ticks, bar stops that waitpid() has
 * ready. The tracer then lets them go by exiting, which unlike PTRACE_DETACH wakes none of them.
 */
bool sampler_is_idle(const struct sampler *sampler);

void sampler_free(struct sampler *sampler);
