/* Times are CLOCK_MONOTONIC's, in nanoseconds. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t time_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t time_after(double seconds)
{
	return time_now() + (uint64_t)(seconds * (double)SECOND);
}

/* Whether a descriptor became ready before `deadline`, which may be NEVER. */
static inline bool poll_until(struct pollfd *ready, nfds_t count, uint64_t deadline)
{
	uint64_t now = time_now(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = {(time_t)(left / SECOND), (long)(left % SECOND)};
	return ppoll(ready, count, deadline == NEVER ? NULL : &timeout, NULL) > 0;
}
