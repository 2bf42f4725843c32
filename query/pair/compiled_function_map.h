/*
 * Finds the counterparts of compiled functions: by their source where that is known, else by shape.
 */
#pragma once

#include "query/pair/module_pair.h"

/* Sets the partners of the link's routines. Its scopes must have theirs. */
void map_routines(struct link *link);
