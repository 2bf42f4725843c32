/* One sample's branch stack, looked up, and what can be read from it. */
#pragma once

#include "ingest/step_cache.h"

/* A usable entry. Its stretch is the range that led up to it. */
struct stack_entry {
	uint64_t path; /* path_extend() over the stretches since the last cut or break */
	uint64_t time; /* of the entries up to here: their cycles, and above bit 32 how many had
			  some */
	uint32_t edge;
	uint32_t traits; /* as in struct step_slot */
	uint32_t flags;	 /* the low half of those recorded */
};

/* Oldest entry first. */
struct stack {
	size_t depth;
	uint16_t event;
	bool follows_ip; /* as the software recorder's do */
	const struct step_facts *facts;
	uint32_t first; /* of its stretches, in the batch's digest */
	const uint32_t *stretches;
	/* The entries that cut or are broken, as the oldest is, in order; then `depth`. */
	size_t stop_count;
	uint32_t stops[STACK_MAX_DEPTH + 1];
	struct stack_entry entries[STACK_MAX_DEPTH];
};

/* The hash of a path that goes on with `index`. */
static inline uint64_t path_extend(uint64_t path, uint32_t index)
{
	return (path + index + 1) * 0x9e3779b97f4a7c15U;
}

/* A stack while it gets its entries. It is meant to live in registers. */
struct stack_filler {
	uint64_t path, time;
	uint32_t *stop;
	size_t depth;
};

static inline struct stack_filler stack_fill_begin(struct stack *stack)
{
	return (struct stack_filler){.stop = stack->stops};
}

/* Where a chain ends is as good as random to the branch predictor, so nothing here asks. */
static inline void stack_fill(struct stack *stack, struct stack_filler *filler,
			      const struct step_slot *slot, uint32_t flags)
{
	uint64_t cycles = entry_cycles(flags), path = path_extend(filler->path, slot->stretch);
	uint64_t stops = (slot->traits & (STEP_CUTS | STEP_BROKEN)) != 0;
	filler->time += cycles ? cycles + ((uint64_t)1 << 32) : 0;
	stack->entries[filler->depth] =
		(struct stack_entry){path, filler->time, slot->edge, slot->traits, flags};
	filler->path = path & (stops - 1);
	*filler->stop = (uint32_t)filler->depth++;
	filler->stop += stops;
}

static inline void stack_fill_end(struct stack *stack, const struct stack_filler *filler)
{
	*filler->stop = (uint32_t)filler->depth;
	stack->stop_count = (size_t)(filler->stop - stack->stops);
	stack->depth = filler->depth;
}

/* Adds a sighting for each chain that the stack shows whole. */
void stack_cut(const struct stack *stack, struct batch_digest *digest);

/* Places the IP, whose probe is given, in the stack, and traces the history that led to it. */
void stack_place(const struct stack *stack, const struct sample *sample,
		 const struct step_slot *probe, struct sample_digest *ret);
