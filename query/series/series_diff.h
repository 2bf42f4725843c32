/* A comparison of any number of runs against the first, whose rows are a series' tracks. */
#pragma once

#include "query/compare/comparison.h"

/* As comparison_create(). With more than two runs it finds the rows itself. */
[[nodiscard]] struct error *comparison_of_series(struct run_set *set,
						 const struct comparison_options *options,
						 struct warnings *warnings,
						 struct comparison **ret);
