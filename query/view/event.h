/* Chooses among a run's events, and tells which events of two runs compare. Headers are enough. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* Whether they count the same thing: "cycles", "cycles:u", "cpu-cycles" and "cpu_core/cycles/". */
bool events_compare(const char *left, const char *right);
bool event_counts_cycles(const char *name);

/*
 * The index of the event called `name`, else of the one with most samples among those that compare
 * with it; the count of events if there is none.
 */
size_t event_find(const struct profile *profile, const char *name);

/*
 * The name to pass to event_find() for this run: that of the event found for `wanted`, or, if that
 * is NULL, of the one with most samples. It is borrowed from the run. The error lists the events.
 */
[[nodiscard]] struct error *event_choose(const struct run *run, const char *wanted,
					 const char **ret);
