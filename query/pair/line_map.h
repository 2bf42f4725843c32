/* Matches the lines of two versions of a source function, and finds those that were edited. */
#pragma once

#include "query/pair/module_pair.h"

/*
 * How alike two source functions are, from 0 to 1: by their text where both have source, else by
 * their code.
 */
double function_similarity(struct module_pair *pair, uint32_t before_function,
			   uint32_t after_function);

/* Sets the partners and edits of the lines of a source function and of its partner, unless that is
 * done. */
void map_lines(struct module_pair *pair, enum side side, uint32_t index);
