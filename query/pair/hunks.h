/* Tells which differences between the two sides of a diff are edits, and of what kind. */
#pragma once

#include "query/pair/module_pair.h"

/* Lists the edits of the pair's diff, and flags their lines. Its functions must have partners. */
void find_hunks(struct module_pair *pair);
