/*
 * Gives each record the time at which it takes effect. perf writes its buffers in turn, so records
 * come out of order, but none is older than the newest one of the round before the last. One that
 * is, or has no time, takes effect as early as it still can.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* Starts zeroed. */
struct rounds {
	uint64_t settled;      /* all records from before this time have been read */
	uint64_t next_settled; /* what that becomes when this round ends */
	uint64_t after_all;    /* later than every record so far */
};

static inline uint64_t rounds_place(struct rounds *rounds, uint64_t time)
{
	/* All ones means "no time". The cap keeps the sums here from wrapping. */
	time = time == UINT64_MAX ? 0 : MIN(time, INT64_MAX);
	time = MAX(time, rounds->settled);
	rounds->after_all = MAX(rounds->after_all, time + 1);
	return time;
}

/* For a recording with no times, where the file's order holds. */
static inline uint64_t rounds_place_last(struct rounds *rounds)
{
	rounds->settled = ++rounds->after_all;
	return rounds->settled - 1;
}

static inline void rounds_end(struct rounds *rounds)
{
	rounds->settled = MAX(rounds->settled, rounds->next_settled);
	rounds->next_settled = rounds->after_all;
}
