/* Reads perf-PID.map, in which a JIT compiler names its code. */
#pragma once

#include "ingest/elf/symbol_table.h"

/* What was left out. */
struct jit_map_losses {
	size_t unreadable; /* lines that are not "START SIZE NAME" */
	size_t replaced;   /* entries that a later one of another name overlaps */
};

/* Adds the entries of `text`, which it cuts into their names. */
struct jit_map_losses jit_map_add_symbols(char *text, struct arena *names,
					  struct symbol_facts *facts);
