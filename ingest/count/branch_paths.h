/* Counts the paths of branches that led to the sampled instructions. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* Unpredictable branches make new paths without end, so a full table sheds its rarest half. */
enum { HISTORY_DEPTH = 8, MOST_BRANCH_PATHS = 1 << 15 };

/* One sample's branches, newest first. Past `depth` all is 0. */
struct history_sample {
	uint32_t depth;
	uint32_t edges[HISTORY_DEPTH];
	uint32_t flags[HISTORY_DEPTH]; /* the low half of each entry's */
	uint32_t iterations[HISTORY_DEPTH];
};

/* The sums for one branch of a path. */
struct history_level {
	uint64_t cycles, iterations, timed, predicted, mispredicted, aborted;
};

/* Narrow, and by columns, so that a sample is added in a few vector operations. */
struct recent_levels {
	uint32_t cycles[HISTORY_DEPTH], iterations[HISTORY_DEPTH];
	uint16_t timed[HISTORY_DEPTH], predicted[HISTORY_DEPTH];
	uint16_t mispredicted[HISTORY_DEPTH], aborted[HISTORY_DEPTH];
};

struct history_tally {
	uint64_t key, samples, events;
	uint32_t probe;
	uint32_t depth : 4;
	uint32_t older : 28; /* 1 more than the index of its earlier sums; 0 without any */
	uint32_t edges[HISTORY_DEPTH];
	struct recent_levels recent;
};

struct older_levels {
	struct history_level levels[HISTORY_DEPTH];
};

/* Starts zeroed. */
struct branch_paths {
	VEC(struct history_tally) list;
	VEC(struct older_levels) older;
	struct map index;
};

/* `key` is a hash of the probe and the edges. */
void branch_paths_add(struct branch_paths *table, uint64_t key, uint32_t probe, uint64_t events,
		      const struct history_sample *sample);
struct history_level branch_paths_level(const struct branch_paths *table,
					const struct history_tally *path, size_t level);
void branch_paths_free(struct branch_paths *table);
