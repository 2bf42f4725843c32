/*
 * Judges what a branch stack shows, once for each distinct thing: what kind a branch is, whether a
 * chain is cut after it, and whether the code can run straight from one address to another.
 */
#pragma once

#include "base/hash.h"
#include "ingest/modules.h"

/* A taken branch. */
struct edge {
	struct location from, to;
	enum branch_kind kind;
	bool backward, cross_4k, cross_2m;
	bool cuts;	 /* a chain ends with it, and the next one starts */
	bool interrupts; /* nothing is known of the path before it */
	bool confirmed,
		contradicted; /* by the instruction at `from`; neither if that cannot tell */
};

/* A range that passed validation. */
struct stretch {
	struct location start;
	uint64_t end, start_offset;
	uint32_t instructions;
};

enum { NOT_DROPPED = DROP_REASON_COUNT };

/* One stack entry, and the range that led up to it. */
struct step {
	uint32_t edge;
	uint32_t stretch; /* or NO_INDEX */
	uint8_t dropped;  /* why there is no stretch: an enum drop_reason, or NOT_DROPPED */
};

/* A sample's IP, and the branch next to it in time. */
struct probe {
	struct location ip;
	uint64_t
		bound; /* with `straight`: that branch's target, or in software stacks its source */
	bool straight; /* the code runs straight between the two */
};

/* Addresses in one process. A `start` of 0 says that nothing is known before the branch. */
struct raw_step {
	uint64_t start, from, to;
	uint8_t recorded_type; /* PERF_BR_* */
	bool aborted;
};

/* Indices, as those of modules, depend on the order of first sight. One thread at a time. */
struct classifier {
	struct modules modules;
	VEC(struct edge) edges;
	VEC(struct stretch) stretches;
	VEC(struct step) steps;
	VEC(struct probe) probes;
	/* By a 64-bit hash of what they are. */
	struct map edge_index, stretch_index, step_index, probe_index;
	struct disasm *decoders[ISA_COUNT];
};

uint32_t classify_step(struct classifier *classifier, const struct space *space,
		       const struct raw_step *raw);

/* `bound` is 0 without a stack. It comes before `ip` in time, or after it with `follows`. */
uint32_t classify_probe(struct classifier *classifier, const struct space *space, uint64_t ip,
			uint64_t bound, bool follows);

void classifier_free(struct classifier *classifier);

static inline uint64_t location_hash(uint64_t state, struct location at)
{
	return hash_mix(hash_mix(state, at.module), at.address);
}
