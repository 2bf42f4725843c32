/* The second phase of ingest: names, code, blocks, lines and source for the sampled functions. */
#pragma once

#include "ingest/ingest.h"

/* A module of the run, with its binary, which is NULL if it is unresolved. */
struct module_binary {
	struct module *module;
	const struct binary *binary;
};

/* Gives each module the functions that the profile's tables touch, and their source files. */
void symbolise(const struct profile *profile, const struct module_binary *modules, size_t count,
	       const struct ingest_options *options, struct arena *arena,
	       struct warnings *warnings);
