/* The quickest way between two cells. */
#pragma once

#include "frontier.h"
#include "terrain.h"

/* No step is quicker, so an estimate made with this is never too high. */
#define LEAST_STEP ROAD_MINUTES

struct visit {
	unsigned search; /* the last one that came here */
	int minutes;
	int heading;
};

struct searcher {
	const struct terrain *terrain;
	struct visit *visits;
	struct frontier frontier;
	unsigned search;
};

void searcher_init(struct searcher *searcher, const struct terrain *terrain);
void searcher_free(struct searcher *searcher);

/* The minutes, or -1 if there is no way. */
int search(struct searcher *searcher, int from, int to);

/* After a search, writes the headings of its steps, last first, and returns how many. */
int trace_back(const struct searcher *searcher, int from, int to, uint8_t *headings);
