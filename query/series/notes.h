/* Says how the runs of a series differ in the way that they were recorded. */
#pragma once

#include "query/series/series.h"

/* Adds sentences on the runs from `first` to `last` inclusive, against the run `usual`. */
void series_notes(const struct series *series, size_t first, size_t last, size_t usual,
		  struct arena *arena, text_vec *notes);
