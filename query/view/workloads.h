/* Notices that runs are of different workloads, and so make no one series. */
#pragma once

#include "query/view/run_set.h"

struct workloads {
	const char *key; /* of the meta that tells them apart; NULL if only their commands do */
	const char *const *names; /* its values, or the commands; the last run's comes last */
	size_t count;		  /* 0 where they seem to be of one */
};

/*
 * A meta key tells workloads apart if it is `workload` or `command`, or if its values repeat, and
 * either take turns or differ between runs of one build. All lives in `arena`.
 */
struct workloads workloads_of(const struct run_set *set, struct arena *arena);

/* The run's value for the key, or NULL. */
const char *run_meta(const struct run *run, const char *key);
