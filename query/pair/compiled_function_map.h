/*
 * Finds the counterparts of compiled functions: by their source where that is known, else by shape.
 */
#pragma once

#include "query/pair/module_pair.h"

/* Sets the partners of the pair's compiled functions. Its source functions must have theirs. */
void map_compiled_functions(struct module_pair *pair);
