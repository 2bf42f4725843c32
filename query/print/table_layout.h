/* Fits a table to the width of a terminal. */
#pragma once

#include "query/print/table.h"

/*
 * When room is short it takes these steps, each only if the last was not enough: break the titles
 * over several lines, shorten the widest columns, and fold each row over more lines.
 */
void table_print_aligned(const struct table *table, struct output *out);
