/* A comparison of any number of runs against the first, whose rows are a series' tracks. */
#pragma once

#include "query/compare/comparison.h"

/* As comparison_create(), for two or more views. With more than two it finds the rows itself. */
[[nodiscard]] struct error *comparison_of_series(const struct view *const *views, size_t count,
						 const struct comparison_options *options,
						 struct warnings *warnings,
						 struct comparison **ret);
