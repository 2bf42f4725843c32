/* One sample's branch stack, looked up, and what can be read from it. */
#pragma once

#include "ingest/count/stack_lookup.h"

/* The entries that cut, in order, each with sums over the entries since the one before. */
struct stack_cuts {
	size_t count;
	uint32_t entries[STACK_MAX_DEPTH + 1];
	uint64_t paths[STACK_MAX_DEPTH + 1]; /* path_extend() over their slots' `in_path` */
	uint64_t times[STACK_MAX_DEPTH + 1]; /* entry_time() of each */
};

/* Oldest entry first. An entry's stretch is the range that led up to it. */
struct stack {
	struct step_cache *cache;
	const struct found_entry *entries;
	size_t depth;
	uint16_t event;
	bool follows_ip; /* as the software recorder's do */
	struct stack_cuts cuts;
	uint32_t edges[STACK_MAX_DEPTH];
	uint32_t weights[STACK_MAX_DEPTH + 1]; /* WEIGHT_ONE over the index */
};

/* The hash of a path that goes on with `index`. */
static inline uint64_t path_extend(uint64_t path, uint32_t index)
{
	return (path + index + 1) * 0x9e3779b97f4a7c15U;
}

static inline const struct step_slot *stack_slot(const struct stack *stack, size_t entry)
{
	return &stack->cache->slots[stack->entries[entry].step];
}

static inline bool stack_has_trait(const struct stack *stack, size_t entry, uint32_t trait)
{
	return stack_slot(stack, entry)->traits & trait;
}

void stack_init(struct stack *stack, struct step_cache *cache);

/* Copies the stretches of some entries to the digest, and returns the index of the first. */
uint32_t stack_keep_stretches(const struct stack *stack, size_t first, size_t count,
			      struct batch_digest *digest);

/* Counts the entries and the sample's probe in their slots, and sets the cuts and edges. */
void stack_count(struct stack *stack, struct step_slot *probe, uint64_t events);

/* Starts to fetch what stack_cut() will need. */
void stack_prefetch_chains(const struct stack *stack, const struct batch_digest *digest);

/* Adds a sighting for each chain that the stack shows whole. */
void stack_cut(const struct stack *stack, struct batch_digest *digest);
