/* The verdicts on every two runs of a series, and which tracks a reader should see first. */
#pragma once

#include "query/html/series.h"
#include "query/stats/verdict.h"

struct pair_judgement {
	struct scaling scaling;
	const struct finding *findings;	  /* one per track; meaningless where neither run has it */
	const struct direct_pair *direct; /* or NULL if the verdicts are on the tracks alone */
	size_t significant;		  /* among the selected tracks and their stand-ins */
};

struct judgement {
	const struct pair_judgement *pairs; /* in the order of pair_index() */
	size_t pair_count;
	/*
	 * The selected tracks: first each run's hottest and each pair's largest significant change,
	 * then the second of each, and so on.
	 */
	const uint32_t *ranking;
	size_t ranked;
};

/* `old` is below `new`. */
size_t pair_index(size_t old, size_t new);

/* Each pair is judged over all tracks, selected or not, as a diff of the two is. */
struct judgement judgement_of(const struct series *series, enum scale_mode mode,
			      struct arena *arena);
