/* Chooses the rows whose median ratio is the scale of two runs. */
#pragma once

#include "query/compare/run_pair.h"

/* With so many well-sampled functions, their median ignores a regression. */
enum { MANY_FUNCTIONS = 8 };

/* The pair has no scale yet. The rows live in `arena`. */
struct verdict_table voters_of(const struct run_pair *pair, struct arena *arena);
