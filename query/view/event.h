/* Chooses among a run's events, and tells which events of two runs compare. Headers are enough. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* Whether they count the same thing: "cycles", "cycles:u", "cpu-cycles" and "cpu_core/cycles/". */
bool events_compare(const char *left, const char *right);
bool event_counts_cycles(const char *name);

/*
 * The index of the event called `name`, else of one of the busiest that compares
 * with it; the count of events if there is none. On a hybrid processor that may be only a part of
 * what `name` stands for: see the next two.
 */
size_t event_find(const struct profile *profile, const char *name);

/* Whether `name` stands for this event, alone or in a sum over the kinds of core. */
bool event_selects(const struct profile *profile, const char *name, size_t index);

/* The index of the first such event from `start` on; the count of events if there is none. */
size_t event_next_selected(const struct profile *profile, const char *name, size_t start);

/*
 * All that `name` stands for, or NULL. It is borrowed from the profile, or made in `arena`. In a
 * sum over a header, the tables are empty.
 */
const struct event_profile *event_sum(const struct profile *profile, const char *name,
				      struct arena *arena);

/* Its whole name if it has one, unless `wanted`, which may be NULL, asks for one kind of core. */
const char *event_name_for(const struct event_profile *event, const char *wanted);

static inline const char *event_default_name(const struct event_profile *event)
{
	return event_name_for(event, NULL);
}

/*
 * The name to pass to event_find() for this run: that of the event found for `wanted`, or, if that
 * is NULL, of the one with most samples. It is borrowed from the run. The error lists the events.
 */
[[nodiscard]] struct error *event_choose(const struct run *run, const char *wanted,
					 const char **ret);
