/* The payloads of recordings, encoded on several threads. No database is needed for that. */
#pragma once

#include "store/codec/header.h"
#include "store/codec/pack.h"

struct payload {
	struct key key;
	const char *bytes;
	size_t size;
};

struct encoded_module {
	uint64_t key;
	struct function_set functions;
};

/* Starts zeroed. */
struct encoded_run {
	VEC(struct payload) records; /* all but the functions; a key may come more than once */
	VEC(struct encoded_module) modules;
	struct map module_indices; /* by key */
	VEC(struct stored_recording) recordings;
	struct arena arena;
};

/*
 * Adds the recordings of `part`, which must outlive `*run`. Returns NULL, or the rule of the model
 * that it breaks.
 */
const char *encoded_run_add(struct encoded_run *run, const struct run *part, unsigned threads);
void encoded_run_free(struct encoded_run *run);
