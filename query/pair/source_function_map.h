/* Finds the counterparts of source functions, through moves and renames. */
#pragma once

#include "query/pair/module_pair.h"

/*
 * For each old function, the new one of its name and file, or NO_INDEX. A name counts only if no
 * other differs from it in digits alone: compilers number lambdas anew. The caller frees the array.
 */
uint32_t *find_namesakes(const struct module_pair *pair);

/* Sets the partners of the pair's source functions, and its renames. Its diff must be matched. */
void map_source_functions(struct module_pair *pair);
