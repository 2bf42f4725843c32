/* Whether a diff's top rows cancel out, as they do when cost has only moved between them. */
#pragma once

#include "query/compare/comparison.h"
#include "query/diff/overhead.h"

/* The first later run in which they do, or 0. */
size_t overhead_cancelling_run(const struct overhead *overhead);
size_t comparison_cancelling_run(const struct comparison *comparison);
