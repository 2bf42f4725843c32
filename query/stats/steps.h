/* Cuts a series of readings into stretches of one level. */
#pragma once

#include "query/stats/change_point.h"

struct step_rules {
	bool (*matters)(double before, double after, const void *context);
	const void *context;
	/* Or NULL. Where a step is known from elsewhere; one that may as well be there is moved. */
	const bool *preferred;
};

/* Sets `starts[i]` where reading i begins a new level, and leaves the others. */
void steps_find(const struct reading *readings, size_t count, const struct step_rules *rules,
		bool *starts);
