/* Looks up the steps of a few samples, before any of them is counted. */
#pragma once

#include "ingest/count/step_cache.h"

struct found_entry {
	uint32_t step;	/* its index in the cache */
	uint32_t flags; /* the low half of those recorded */
};

struct found_sample {
	uint32_t first, count; /* of its entries, which are oldest first */
	uint32_t probe;	       /* a step too */
};

/* Enough to keep many fetches in flight, and few enough to stay in the processor's cache. */
enum { LOOKUP_SAMPLES = 16, LOOKUP_ENTRIES = 4096 };

struct stack_lookup {
	struct found_sample samples[LOOKUP_SAMPLES];
	size_t sample_count;
	struct found_entry entries[LOOKUP_ENTRIES];
};

/* What a thread counts of an event apart from its steps. */
struct event_counters {
	uint64_t branches, dropped[DROP_REASON_COUNT];
	uint32_t stack_depth;
};

/*
 * Replaces `*ret` by the first of `count` samples, at least one, with all their steps classified.
 * Entries that are blank, doubled, on a wrong path or restarts are left out. With `software` each
 * stack follows its IP. `counters` are by event.
 */
void stack_lookup_fill(struct step_cache *cache, const struct sample *samples, size_t count,
		       bool software, struct event_counters *counters, struct stack_lookup *ret);
