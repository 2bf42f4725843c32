/* Reads perf-PID.map, in which a JIT compiler names its code. */
#pragma once

#include "ingest/symbol_table.h"

/*
 * Adds the entries of `text`, which it cuts into their names. Of two that overlap the later is
 * kept; it returns how many were dropped for one of another name.
 */
size_t jit_map_add_symbols(char *text, struct arena *names, struct symbol_facts *facts);
