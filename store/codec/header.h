/* A run's header: all of a run but its tables and code, and the hashes that lead to those. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

/* A recording stands on its own, so that it moves between runs without being encoded again. */
struct stored_recording {
	struct profile profile;	      /* its events have no tables */
	const struct module *modules; /* its own, without functions or sources */
	size_t module_count;
	uint64_t manifest;
	const uint64_t *event_hashes;
	const uint32_t *run_modules; /* after decoding: each module's index in the run */
};

struct stored_run {
	struct run run;				   /* first, so that run_destroy() frees it all */
	uint64_t generation;			   /* of the change that wrote it */
	const struct stored_recording *recordings; /* `run.profile_count` of them */
};

/* Appends to `out`. Of `header->run` it ignores `profiles` and `modules`. */
void header_encode(const struct stored_run *header, struct buffer *out);

/* Returns NULL for a payload that is malformed. */
struct stored_run *header_decode(const struct buffer *payload);
void header_destroy(struct stored_run *header);
DEFINE_CLEANUP(struct stored_run *, header_destroy)
