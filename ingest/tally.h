/* What the first phase of ingest counts for one event, keyed by the classifier's indices. */
#pragma once

#include "base/vec.h"
#include "store/profile.h"

enum {
	HISTORY_DEPTH = 8,
	/*
	 * Unpredictable branches make new paths without end, so these tables have caps. Samples
	 * that find no room are unchained. The table of histories sheds its rarest half when it is
	 * full.
	 */
	MOST_CHAINS = 1 << 18,
	MOST_PLACEMENTS = 1 << 19,
	MOST_HISTORIES = 1 << 15,
};

/* A sighting's weight is this over the number of places in its stack at which it would fit. */
#define WEIGHT_ONE (UINT32_C(1) << 24)

struct step_tally {
	uint64_t count, predicted, mispredicted, aborted;
	struct timing cycles;
	uint32_t histogram[CYCLE_BUCKETS];
};

struct probe_tally {
	uint64_t samples, events;
};

/* The edge by which a chain was left, where that tells chains apart; else NO_INDEX. */
typedef uint32_t exit_edge;

struct chain_tally {
	uint64_t count, weight;
	struct timing cycles;
	uint32_t first; /* of its stretches, in the tally's pool */
	exit_edge exit;
	uint8_t length;
	bool continues; /* it was seen after a cut that only the length of a path had forced */
};

/* Where in its own stack a sample's IP was: all that is known of the chain that was running. */
struct placement {
	uint64_t events;
	uint32_t probe;
	uint32_t stretch; /* that holds the IP after skid; NO_INDEX if it is as the probe says */
	/* The stretches before the IP's, or in software stacks after it, in execution order. */
	uint32_t first;
	exit_edge exit;
	uint8_t length;
	bool placed;   /* if not, only the IP is known */
	bool anchored; /* they reach to a cut */
};

struct history_level {
	uint64_t cycles, iterations;
	uint32_t timed, predicted, mispredicted, aborted;
};

/* The branches that led to an IP, newest first. */
struct history_tally {
	uint64_t key, samples, events;
	uint32_t probe, depth;
	uint32_t edges[HISTORY_DEPTH];
	struct history_level levels[HISTORY_DEPTH];
};

/* Starts zeroed. */
struct tally {
	uint64_t branches;
	uint64_t skipped[DROP_REASON_COUNT]; /* entries that are in no step */
	uint32_t stack_depth;
	VEC(struct step_tally) steps;	/* by step */
	VEC(struct probe_tally) probes; /* by probe */

	/* Batches are added to these in the file's order, so the caps do not depend on threads. */
	VEC(struct chain_tally) chains;
	VEC(struct placement) placements;
	VEC(struct history_tally) histories;
	VEC(uint32_t) pool;
	struct map chain_index, placement_index, history_index;
	bool overflowed;
};

/* A chain that one stack shows. `first` is an index in the batch's stretches. */
struct sighting {
	uint64_t key;
	uint32_t first, weight, cycles; /* `cycles` is 0 unless every range was timed */
	exit_edge exit;
	uint16_t event;
	uint8_t length;
	bool continues;
};

/* What one sample adds, apart from its sightings. */
struct sample_digest {
	struct placement placement;
	uint64_t placement_key, history_key;
	uint16_t event;
	uint8_t depth;
	uint32_t edges[HISTORY_DEPTH];
	uint32_t flags[HISTORY_DEPTH]; /* the low half of each entry's */
	uint16_t iterations[HISTORY_DEPTH];
};

/* A busy chain that the tally has room for. A thread counts it alone, and adds the sum later. */
struct busy_chain {
	uint64_t key;
	uint32_t index; /* in the event's tally */
	uint16_t event;
	bool continues;
	uint64_t count, weight;
	struct timing cycles;
};

enum { BUSY_CHAIN_BITS = 12 };

/* What a thread makes of a batch before it is its turn to add it. Starts zeroed. */
struct batch_digest {
	VEC(uint32_t) stretches;
	VEC(struct sighting) sightings;
	VEC(struct sample_digest) samples;
	struct busy_chain busy[1 << BUSY_CHAIN_BITS]; /* these stay from batch to batch */
};

/* The fields of a stack entry's flags. */
enum {
	ENTRY_MISPREDICTED = 1,
	ENTRY_PREDICTED = 2,
	ENTRY_PREDICTION = ENTRY_MISPREDICTED | ENTRY_PREDICTED,
	ENTRY_ABORTED = 8,
	ENTRY_TYPE = 15 << 20,
	ENTRY_SPECULATION = 3 << 24,
	ENTRY_WRONG_PATH = 1 << 24,
};

static inline uint32_t entry_cycles(uint64_t flags)
{
	return flags >> 4 & 0xffff;
}

/* The field stops at its largest value, as the hardware's does. */
static inline uint32_t entry_add_cycles(uint32_t flags, uint32_t more)
{
	return flags + (MIN(more, 0xffff - entry_cycles(flags)) << 4);
}

static inline struct busy_chain *busy_chain_for(struct batch_digest *batch, uint64_t key)
{
	return &batch->busy[key >> (64 - BUSY_CHAIN_BITS)];
}

static inline void busy_chain_count(struct busy_chain *chain, const struct sighting *seen)
{
	chain->count++;
	chain->weight += seen->weight;
	chain->continues |= seen->continues;
	chain->cycles.count += seen->cycles != 0;
	chain->cycles.sum += seen->cycles;
	chain->cycles.sum_of_squares += (uint64_t)seen->cycles * seen->cycles;
}

/* There must be room for one more sighting. */
static inline void batch_digest_add_sighting(struct batch_digest *batch,
					     const struct sighting *seen)
{
	struct busy_chain *chain = busy_chain_for(batch, seen->key);
	if (__builtin_expect(chain->key == seen->key && chain->event == seen->event, 1))
		busy_chain_count(chain, seen);
	else
		batch->sightings.items[batch->sightings.count++] = *seen;
}

/* Adds a batch to the tallies of its events, and empties it. */
void tallies_add(struct tally *const *tallies, struct batch_digest *batch);

/* Adds what is left of the busy chains, after the last batch. */
void tallies_settle(struct tally *const *tallies, struct batch_digest *batch);

void tally_free(struct tally *tally);
void batch_digest_free(struct batch_digest *batch);
