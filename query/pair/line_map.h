/* Matches the lines of two versions of a source function, and finds those that were edited. */
#pragma once

#include "query/pair/module_pair.h"

/*
 * How alike two scopes are, from 0 to 1: by their text where both have source, else by their code.
 */
double scope_similarity(struct link *link, uint32_t old_scope, uint32_t new_scope);

/* Sets the partners and edits of the lines of a scope and of its partner, unless that is done. */
void map_lines(struct link *link, enum side side, uint32_t index);
