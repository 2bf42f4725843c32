/* Cuts a series of readings into stretches of one level. */
#pragma once

#include "query/stats/change_point.h"
#include "query/stats/drift.h"

typedef VEC(struct drift) drift_vec;

struct step_rules {
	bool (*matters)(double before, double after, const void *context);
	const void *context;
	/* Or NULL. Where a step is known from elsewhere; one that may as well be there is moved. */
	const bool *preferred;
	double series_count; /* how many share the chance of a false step; 0 is 1 */
	drift_vec *drifts;   /* or NULL; else it gets the drifts, which then are no steps */
	double least_step;   /* the relative size that a step within a drift needs */
};

/* Sets `starts[i]` where reading i begins a new level, and leaves the others. */
void steps_find(const struct reading *readings, size_t count, const struct step_rules *rules,
		bool *starts);
