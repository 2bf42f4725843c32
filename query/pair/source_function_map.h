/* Finds the counterparts of source files and source functions, through moves and renames. */
#pragma once

#include "query/pair/module_pair.h"

/* Sets the partners of the link's files and scopes, and its renames. */
void map_scopes(struct link *link);
