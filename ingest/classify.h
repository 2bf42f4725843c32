/* Gives each distinct branch, range and sampled place one verdict and one index, on any thread. */
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "ingest/judge.h"

/* A range that passed validation. */
struct stretch {
	struct location start;
	uint64_t end, start_offset;
	uint32_t instructions;
};

/* One stack entry, and the range that led up to it. */
struct step {
	uint32_t edge;
	uint32_t stretch; /* or NO_INDEX */
	uint8_t dropped;  /* why there is no stretch: an enum drop_reason, or NOT_DROPPED */
};

/* A sample's IP, and the branch next to it in time. */
struct probe {
	struct location ip;
	/* With `straight`: that branch's target, or in software stacks its source. */
	uint64_t bound;
	bool straight; /* the code runs straight between the two */
};

/* Indices, as those of modules, depend on the order of first sight. */
struct classifier {
	struct modules modules;
	VEC(struct edge) edges;
	VEC(struct stretch) stretches;
	VEC(struct step) steps;
	VEC(struct probe) probes;
	/* By a 64-bit hash of what they are. */
	struct map edge_index, stretch_index, step_index, probe_index;
};

/* One thread's use of a classifier. Set `shared` and `lock`, and zero the rest. */
struct classifying {
	struct classifier *shared;
	pthread_mutex_t *lock; /* held while `shared` is used, but not while code is decoded */
	struct judge judge;
	VEC(struct known_file) files; /* by the index of the mapped file */
};

struct known_file {
	bool known;
	uint32_t module;
	const struct binary *binary;
};

/* Returns the step's index, with copies of it and its edge. */
uint32_t classify_step(struct classifying *thread, const struct space *space,
		       const struct raw_step *raw, struct step *step, struct edge *edge);

/* `bound` is 0 without a stack. It comes before `ip` in time, or after it with `follows`. */
uint32_t classify_probe(struct classifying *thread, const struct space *space, uint64_t ip,
			uint64_t bound, bool follows, bool *straight);

void classifying_free(struct classifying *thread);
void classifier_free(struct classifier *classifier);

static inline uint64_t location_hash(uint64_t state, struct location at)
{
	return hash_mix(hash_mix(state, at.module), at.address);
}
