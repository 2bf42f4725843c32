/* Picks the few source lines that best explain why a function or chain grew. */
#pragma once

#include "query/check/line_growth.h"

/* Sets the finding's lines, in `arena`. Its `function` must be set. */
void culprits_find(struct line_table *table, struct finding *finding, struct arena *arena);
