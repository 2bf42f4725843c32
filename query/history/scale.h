/* Puts the runs of a history on one scale. */
#pragma once

#include "query/history/source.h"

/* Sets the `series.scaling` of each run that is shown and has an event. The first has factor 1. */
[[nodiscard]] struct error *scale_runs(struct run_source *source, enum scale_mode mode,
				       struct warnings *warnings);
