/* Prints a table that may be too wide for a terminal, with as many lines to a row as it takes. */
#pragma once

#include "query/table.h"

/*
 * Like table_print() for text, under perf's "# ". Where the next column does not fit, even with
 * names shortened, the line ends: before its last column that may wrap, if it has one. `headings`
 * is NULL, or has for each row a line to print above it, or NULL.
 */
void folded_table_print(const struct table *table, const char *const *headings, struct output *out);
