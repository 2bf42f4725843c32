/* The change points of the tracks of a series. */
#pragma once

#include "query/html/judgement.h"
#include "query/stats/change_point.h"

/* The runs on one common scale. There is one per run. */
const struct series_run *trend_scale(const struct series *series, const struct judgement *judgement,
				     enum scale_mode mode, struct arena *arena);

/* Fills in `ret`, which has room for one per run, and returns how many there are. */
size_t trend_changes(const struct series *series, const struct series_run *scaled,
		     const struct track *track, struct change_point *ret);
