/*
 * One thread's memory of the classifier's answers, by raw addresses, with that thread's counts
 * beside them. Ingest spends most of its time here: one look-up for each stack entry.
 */
#pragma once

#include "ingest/counts.h"

/* One cache line has all that a stack entry needs, since fetching lines is what takes the time. */
struct step_slot {
	uint64_t key;	  /* 0 in an empty slot */
	uint64_t squares; /* of the cycles; in a probe, the sum of its samples' events */
	uint32_t cycles;
	uint32_t stretch;
	uint32_t edge;	      /* in a probe, its own index */
	uint32_t traits;      /* the STEP_ flags, and above them the index of its facts */
	uint16_t outcomes[4]; /* by the two prediction bits; a probe counts in the first */
	uint16_t histogram[CYCLE_BUCKETS];
};

enum {
	STEP_CUTS = 1,
	STEP_BROKEN = 2, /* it has no stretch, or ends in an interrupt: no chain holds it */
	STEP_INTERRUPTS = 4,
	STEP_LOOPS = 8,	    /* a jump backward, which may close a loop */
	STEP_STRAIGHT = 16, /* of a probe */
	STEP_RESTARTS = 32,
	STEP_INDEX_SHIFT = 6,
	/* A slot is spilled when an outcome reaches this, so that none of its counts can wrap. */
	STEP_SPILL_COUNT = UINT16_MAX / 4,
};

/* For a probe, `from` is the IP and `start` the bound. */
struct step_facts {
	uint64_t key, start, from, context;
	uint32_t index; /* the classifier's, of the step or the probe */
};

/* Set `shared`, and `classifying` as it says, and zero the rest. */
struct step_cache {
	struct counts *shared;
	struct classifying classifying; /* its lock is held while `shared` is used */
	struct step_slot *slots;
	struct step_facts *facts;
	size_t count, capacity;
	unsigned slot_shift;
};

/* A context is the space, the event, and these, which lie where they do in an entry's flags. */
enum {
	CONTEXT_FROM_FLAGS = ENTRY_TYPE | ENTRY_ABORTED,
	CONTEXT_PROBE = 1,
	CONTEXT_PROBE_FOLLOWS = 2,
	CONTEXT_EVENT_SHIFT = 4,
	CONTEXT_SPACE_SHIFT = 24,
};

static inline uint64_t step_context(const struct sample *sample)
{
	return space_id(sample->space) << CONTEXT_SPACE_SHIFT |
	       (uint64_t)(uint16_t)sample->event->index << CONTEXT_EVENT_SHIFT;
}

static inline uint64_t branch_key(uint64_t from, uint64_t to)
{
	return from * 0xd6e8feb86659fd93U + to * 0xca5a826395121157U;
}

/* The key stands for the step: among a full cache's, two are equal once in a billion times. */
static inline uint64_t step_key(uint64_t start, uint64_t branch, uint64_t context)
{
	return (start * 0x9e3779b97f4a7c15U + branch + context * 0xa0761d6478bd642fU) | 1;
}

static inline struct step_slot *step_cache_home(const struct step_cache *cache, uint64_t key)
{
	return &cache->slots[key >> cache->slot_shift];
}

/* Searches on from the key's home, and asks the classifier if the step is new. */
struct step_slot *step_cache_search(struct step_cache *cache, const struct space *space,
				    uint64_t start, uint64_t from, uint64_t to, uint64_t context);

/* For a probe `to` is 0. The slot is valid until the next call. */
static inline struct step_slot *step_cache_find(struct step_cache *cache, const struct space *space,
						uint64_t start, uint64_t from, uint64_t to,
						uint64_t context)
{
	uint64_t key = step_key(start, branch_key(from, to), context);
	struct step_slot *slot = step_cache_home(cache, key);
	if (__builtin_expect(slot->key == key, 1))
		return slot;
	return step_cache_search(cache, space, start, from, to, context);
}

/* Moves a slot's counts to the tallies. */
void step_cache_spill(struct step_cache *cache, struct step_slot *slot);

/* Grows or empties the cache, to hold `more` new steps. Earlier slots move or go. */
void step_cache_make_room(struct step_cache *cache, size_t more);

/* Adds the counts to the tallies. Only step_cache_free() may follow. */
void step_cache_flush(struct step_cache *cache);
void step_cache_free(struct step_cache *cache);
