/* Counts one event's call stacks, as they were recorded, in a tree. */
#pragma once

#include "base/vec.h"
#include "model/profile.h"

enum {
	MOST_CALL_DEPTH = 512, /* frames further out are left off */
	/*
	 * Recursion makes new stacks without end. Past this many nodes a new stack keeps only its
	 * innermost frames, and past half as many again only the sampled instruction.
	 */
	MOST_CALL_NODES = 1 << 19,
	CUT_CALL_DEPTH = 4,
	MOST_ORDERED_SAMPLES = 1 << 21,
};

struct recorded_frame {
	uint64_t address;
	uint32_t module;
	bool returns_here : 1; /* the address is one before a return address */
	bool is_certain : 1;   /* no frame is missing between it and the next one in */
};

struct caller_node {
	struct recorded_frame frame;
	uint64_t events;
	uint32_t parent; /* an earlier node, or NO_INDEX */
};

/* Starts zeroed. */
struct caller_tally {
	VEC(struct caller_node) nodes;
	struct map index;    /* by a hash of the frames from the root */
	VEC(uint32_t) order; /* the nodes of the first samples, as they were recorded */
	bool was_cut;
};

/* A sample's frames, which are innermost first. */
struct call_sample {
	uint64_t key, events; /* call_stack_key() of the frames */
	uint32_t first, count;
	uint16_t event;
};

uint64_t call_stack_key(const struct recorded_frame *frames, size_t count);

/* `frames` are those of the batch. */
void caller_tally_add(struct caller_tally *tally, const struct call_sample *sample,
		      const struct recorded_frame *frames);
void caller_tally_free(struct caller_tally *tally);
