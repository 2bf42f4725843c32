/*
 * One thread's memory of the classifier's answers, by raw addresses, with that thread's counts
 * beside them. Ingest spends most of its time here: one look-up for each stack entry.
 */
#pragma once

#include <pthread.h>

#include "ingest/counts.h"

/* Two cache lines. A probe uses `step` for its own index, `cycles` for events, and outcomes[0]. */
struct cached_step {
	uint64_t start, from, to;
	uint64_t context; /* see step_context() */
	uint64_t cycles, squares;
	uint32_t outcomes[4]; /* by the two prediction bits */

	uint32_t histogram[CYCLE_BUCKETS];
	uint32_t step, stretch, edge;
	bool cuts, interrupts;
	bool loops;    /* a jump backward, which may close a loop */
	bool straight; /* of a probe */
} __attribute__((aligned(64)));

/* Set `counts` and `lock`, and zero the rest. */
struct step_cache {
	struct counts *counts;
	pthread_mutex_t *lock; /* held while `counts` is used */
	struct cached_step *entries;
	uint32_t *slots; /* an index in `entries` plus 1, or 0 */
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

static inline uint32_t *step_cache_slot(const struct step_cache *cache, uint64_t start,
					uint64_t from, uint64_t to, uint64_t context)
{
	uint64_t hash = (start * 0x9e3779b97f4a7c15U) ^ (from * 0xd6e8feb86659fd93U) ^
			((to ^ context << 12) * 0xca5a826395121157U);
	for (size_t at = (size_t)(hash >> cache->slot_shift);; at++) {
		uint32_t *slot = &cache->slots[at & (UINT64_MAX >> cache->slot_shift)];
		if (!*slot)
			return slot;
		const struct cached_step *entry = &cache->entries[*slot - 1];
		if (((entry->start ^ start) | (entry->from ^ from) | (entry->to ^ to) |
		     (entry->context ^ context)) == 0)
			return slot;
	}
}

/* Asks the classifier, and fills in the empty `slot`. */
void step_cache_learn(struct step_cache *cache, const struct space *space, uint64_t start,
		      uint64_t from, uint64_t to, uint64_t context, uint32_t *slot);

/* For a probe, `from` is the IP, `start` the bound, and `to` 0. */
static inline struct cached_step *step_cache_find(struct step_cache *cache,
						  const struct space *space, uint64_t start,
						  uint64_t from, uint64_t to, uint64_t context)
{
	uint32_t *slot = step_cache_slot(cache, start, from, to, context);
	if (__builtin_expect(!*slot, 0))
		step_cache_learn(cache, space, start, from, to, context, slot);
	return &cache->entries[*slot - 1];
}

/* Grows or empties the cache, to hold `more` new entries. Earlier entries move or go. */
void step_cache_make_room(struct step_cache *cache, size_t more);

/* Adds the counts to the tallies, and empties the cache. Call it before a count can wrap. */
void step_cache_flush(struct step_cache *cache);
void step_cache_free(struct step_cache *cache);
