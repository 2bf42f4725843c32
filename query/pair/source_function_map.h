/* Finds the counterparts of source files and source functions, through moves and renames. */
#pragma once

#include "query/pair/module_pair.h"

/* Sets the partners of the pair's files and source functions, and its renames. */
void map_source_functions(struct module_pair *pair);
