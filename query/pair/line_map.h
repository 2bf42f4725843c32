/* Gives the lines that have code their counterparts: by the diff, else by what their code does. */
#pragma once

#include "query/pair/module_pair.h"

/* How much two lines do the same, by their calls, branches and operations: from 1 to 14. */
int line_code_score(const struct indexed_line *before, const struct indexed_line *after);

/* How alike two source functions are, from 0 to 1: by the diff if it has both, else by code. */
double function_similarity(struct module_pair *pair, uint32_t before, uint32_t after);

/* Sets the partners and edits of the lines that the diff has. Its hunks must have been found. */
void map_diffed_lines(struct module_pair *pair);

/*
 * Flags the long functions without source whose lines cannot be aligned, as when the cases of an
 * interpreter are put in another order. Their lines get no partners.
 */
void flag_rewritten_functions(struct module_pair *pair);

/* Sets the partners of the lines of any source function and of its partner, unless that is done. */
void map_lines(struct module_pair *pair, enum side side, uint32_t function);
