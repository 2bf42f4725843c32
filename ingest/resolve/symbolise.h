/* The second phase of ingest: names, code, blocks, lines and source for the sampled functions. */
#pragma once

#include "ingest/count/options.h"

/* A module of the run, with its binary, which is NULL if it is unresolved. */
struct module_binary {
	struct module *module;
	const struct binary *binary;
};

struct symbolise_request {
	const struct module_binary *modules;
	size_t module_count;
	const struct profile *profile; /* with all its tables but the chains */
	struct decoders *decoders;     /* for each thread */
	/* Other work, done by one of the threads that describe the functions. */
	void (*meanwhile)(void *context);
	/* Work that needs their names and lines, done while the source is collected. */
	void (*once_described)(void *context);
	void *context;
};

/* Gives each module the functions that the request touches, and their source files. */
void symbolise(const struct symbolise_request *request, const struct ingest_options *options,
	       struct arena *arena, struct warnings *warnings);
