/*
 * One thread's memory of the classifier's answers, by raw addresses, with that thread's counts
 * beside them. A step is a stack entry with the range that led up to it, or a sample's probe.
 */
#pragma once

#include "ingest/count/counts.h"

/* One cache line has all that a stack entry needs, since fetching lines is what takes the time. */
struct step_slot {
	/* Of the cycles; in a probe, the sum of its samples' events. */
	_Alignas(CACHE_LINE) uint64_t squares;
	uint32_t cycles;
	uint32_t edge; /* in a probe, its own index */
	uint32_t stretch;
	uint32_t in_path;     /* the stretch, but NO_INDEX if it is broken */
	uint16_t outcomes[4]; /* by the two prediction bits; a probe counts in the first */
	uint16_t histogram[CYCLE_BUCKETS + 1]; /* the last counts the entries without cycles */
	uint8_t traits;			       /* the STEP_ flags */
	int8_t goes_on;			       /* a mask: 0 if it cuts, else -1 */
};

enum {
	STEP_CUTS = 1,
	STEP_BROKEN = 2, /* it has no stretch, or ends in an interrupt: no chain holds it */
	STEP_INTERRUPTS = 4,
	STEP_LOOPS = 8,	    /* a jump backward, which may close a loop */
	STEP_STRAIGHT = 16, /* of a probe */
	STEP_NO_BRANCH = 32,
	STEP_MAY_BE_DOUBLE =
		64, /* it has the target of the entry before, and no code ran between */
	/* A slot is spilled when an outcome reaches this, so that none of its counts can wrap. */
	STEP_SPILL_COUNT = UINT16_MAX / 4,
};

/* What is seldom needed. For a probe, `from` is the IP and `start` the bound. */
struct step_facts {
	uint64_t start, from;
	uint16_t event;
	uint8_t kind, dropped; /* enum branch_kind; enum drop_reason or NOT_DROPPED */
	bool is_probe : 1, aborted : 1, backward : 1, cross_2m : 1, cross_4k : 1;
};

enum { STEP_BITS = 17, MOST_STEPS = 1 << STEP_BITS, STEP_INDEX_SIZE = 2 * MOST_STEPS };

/* Set `shared`, and `classifying` as it says, and zero the rest. */
struct step_cache {
	struct counts *shared;
	struct classifying classifying; /* its lock is held while `shared` is used */
	/* In the order of first sight, which puts the busy ones together. */
	struct step_slot *slots;
	struct step_facts *facts;
	size_t count;
	/* Placed by a key's high bits, with its low bits above the step's index. 0 is empty. */
	uint64_t *index;
	bool has_doubles; /* some step may be one */
	/* The last steps, whose slots are not yet filled. */
	struct step_question questions[MOST_QUESTIONS];
	size_t question_count;
};

/* What tells steps at the same addresses apart. The first lie where they do in an entry's flags. */
enum {
	CONTEXT_FROM_FLAGS = ENTRY_TYPE | ENTRY_ABORTED | ENTRY_SPECULATION,
	CONTEXT_SUSPECT = 1, /* it may be no branch at all */
	CONTEXT_PROBE = 2,
	CONTEXT_PROBE_FOLLOWS = 4,
};

/* The part of a key that a sample's steps share. */
static inline uint64_t step_seed(const struct sample *sample)
{
	return hash_mix(hash_mix(0, space_id(sample->space)), sample->event->index);
}

/* The key stands for the step: among a full cache's, two look equal once in a billion times. */
static inline uint64_t step_key(uint64_t seed, uint64_t start, uint64_t from, uint64_t to,
				uint64_t context)
{
	return (seed + start * 0x9e3779b97f4a7c15U + from * 0xd6e8feb86659fd93U +
		to * 0xca5a826395121157U) ^
	       context;
}

/* With bit 0 set, so that it is never that of an empty place. */
static inline uint64_t step_tag(uint64_t key)
{
	return (key << 1 | 1) << STEP_BITS;
}

static inline size_t step_home(uint64_t key)
{
	return (size_t)(key >> (63 - STEP_BITS));
}

/*
 * The step's index, or MOST_STEPS or more if it is new. A step that is found away from its home
 * moves there. No empty place is between, so the one that it displaces stays reachable.
 */
static inline uint64_t step_find(uint64_t *index, uint64_t key)
{
	uint64_t *home = &index[step_home(key)], step = *home ^ step_tag(key);
	if (__builtin_expect(step < MOST_STEPS, 1))
		return step;
	for (size_t at = step_home(key); index[at]; at = (at + 1) % STEP_INDEX_SIZE) {
		uint64_t found = index[at];
		if ((found ^ step_tag(key)) < MOST_STEPS) {
			index[at] = *home;
			*home = found;
			return found ^ step_tag(key);
		}
	}
	return step;
}

/* The index of a step, which is added if it is new. For a probe `to` is 0. */
uint32_t step_cache_get(struct step_cache *cache, const struct sample *sample, uint64_t key,
			uint64_t start, uint64_t from, uint64_t to, uint32_t context);

/* Fills the slots of new steps. The samples that they came from must still be there. */
void step_cache_classify(struct step_cache *cache);

/* Moves a slot's counts to the tallies. */
void step_cache_spill(struct step_cache *cache, struct step_slot *slot);

/* Empties the cache unless it can hold `more` new steps. */
void step_cache_make_room(struct step_cache *cache, size_t more);

/* Adds the counts to the tallies. Only step_cache_free() may follow. */
void step_cache_flush(struct step_cache *cache);
void step_cache_free(struct step_cache *cache);
