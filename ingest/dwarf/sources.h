/* Collects a module's source files. */
#pragma once

#include "base/arena.h"
#include "ingest/elf/binary.h"
#include "model/code.h"

struct source_search {
	const char *const *dirs; /* --source */
	size_t dir_count;
	bool hashes_only; /* --no-source */
};

/*
 * Sets the sources of `module`, whose functions are complete, to the files that can be read and
 * are the ones compiled. They live in `arena`. Each reason to leave files out gets one warning.
 */
void sources_collect(const struct source_search *search, const struct binary *binary,
		     struct arena *arena, struct warnings *warnings, struct module *module);
