/* Chooses a page's chains: which pairs of runs are compared, and which tracks matter most. */
#pragma once

#include "query/html/page.h"
#include "query/series/overview.h"

/* Two runs that are compared directly, as a diff of the two is. */
struct page_pair {
	struct question question;
	size_t significant; /* rows, among those that are selected */
};

/* Starts zeroed. */
struct page_content {
	const struct page_options *options;
	struct series *series;
	struct tracks *tracks;
	/* All pairs if that is affordable; else neighbours, the ends of changes, and those of the
	 * series. */
	VEC(struct page_pair) pairs;
	/*
	 * The selected tracks: first each run's hottest and each pair's largest significant change,
	 * then the second of each, and so on.
	 */
	VEC(uint32_t) ranking;
	struct track_point *points; /* of those, as track_points_read() gives them */
	size_t all_chains;	    /* the most rows that any pair has */
	struct arena arena;
};

/* Some run has chains of the chosen event, and the others have no view. */
[[nodiscard]] struct error *page_content_choose(struct run_set *runs,
						const struct overview *overview,
						const struct page_options *options,

						struct page_content *ret);
void page_content_free(struct page_content *content);
