/* What the first phase of ingest counts for one event, keyed by the classifier's indices. */
#pragma once

#include "ingest/count/branch_paths.h"
#include "ingest/count/caller_tally.h"
#include "ingest/count/entry_flags.h"
#include "model/profile.h"

enum {
	/*
	 * Unpredictable branches make new paths without end, so these tables have caps. Samples
	 * that find no room are unchained.
	 */
	MOST_CHAINS = 1 << 18,
	MOST_PLACEMENTS = 1 << 19,
};

/* A sighting's weight is this over the number of places in its stack at which it would fit. */
#define WEIGHT_ONE (UINT32_C(1) << 24)

struct edge_tally {
	uint64_t count, mispredicted;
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

/* Starts zeroed. */
struct tally {
	uint64_t branches, dropped[DROP_REASON_COUNT];
	uint64_t cycles; /* of all taken branches, as are the outcomes */
	struct outcomes outcomes;
	uint32_t stack_depth;
	VEC(struct edge_tally) edges;	/* by edge */
	VEC(struct range) ranges;	/* by stretch; only their kinds and counts are set */
	VEC(uint64_t) backward;		/* how often each of those ended in a branch backward */
	VEC(struct probe_tally) probes; /* by probe */

	/* Batches are added to these in the file's order, so the caps do not depend on threads. */
	VEC(struct chain_tally) chains;
	VEC(struct placement) placements;
	struct branch_paths paths;
	struct caller_tally callers;
	VEC(uint32_t) pool;
	struct map chain_index, placement_index;
	bool overflowed;
};

/* A chain that one stack shows. `first` is an index in the batch's stretches. */
struct sighting {
	uint64_t key;			/* differs between events */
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
	struct history_sample history;
};

/* A busy chain that the tally has room for. A thread counts it alone, and adds the sum later. */
struct busy_chain {
	_Alignas(CACHE_LINE) uint64_t key;
	uint32_t index; /* in the event's tally */
	uint16_t event;
	bool continues;
	uint64_t count, weight;
	struct timing cycles;
};

enum { BUSY_CHAIN_BITS = 13, BUSY_CHAINS = 1 << BUSY_CHAIN_BITS };

/* What a thread makes of a batch before it is its turn to add it. Set `busy`, and zero the rest. */
struct batch_digest {
	size_t number; /* of its batch */
	VEC(uint32_t) stretches;
	VEC(struct sighting) sightings;
	VEC(struct sample_digest) samples;
	VEC(struct recorded_frame) frames;
	VEC(struct call_sample) calls;
	struct busy_chain *busy; /* the thread's BUSY_CHAINS, which stay from batch to batch */
};

static inline struct busy_chain *busy_chain_for(struct busy_chain *busy, uint64_t key)
{
	return &busy[key >> (64 - BUSY_CHAIN_BITS)];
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

/* False if its chain is not busy, so that it has to go among the sightings. */
static inline bool count_if_busy(struct busy_chain *busy, const struct sighting *seen)
{
	struct busy_chain *chain = busy_chain_for(busy, seen->key);
	if (__builtin_expect(chain->key != seen->key, 0))
		return false;
	busy_chain_count(chain, seen);
	return true;
}

/* Adds a batch to the tallies of its events, and empties it. */
void tallies_add(struct tally *const *tallies, struct batch_digest *batch);

/* Adds what is left of the busy chains, after the last batch. */
void tallies_settle(struct tally *const *tallies, const struct busy_chain *busy);

/* Frees what only tallies_add() needs. */
void tally_close(struct tally *tally);
void tally_free(struct tally *tally);
void batch_digest_free(struct batch_digest *batch);
