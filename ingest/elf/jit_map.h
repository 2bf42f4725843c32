/* Reads perf-PID.map, in which a JIT compiler names its code. */
#pragma once

#include "ingest/elf/symbol_table.h"

#define JIT_MAP_REMEDY                                                                             \
	"have the runtime write it, and keep it there or under --symfs, or pass it with --binary"

/* Adds its entries in address order, or none if there is no such file. */
[[nodiscard]] struct error *jit_map_read(const char *path, struct arena *names,
					 struct symbol_facts *facts, struct warnings *warnings);
