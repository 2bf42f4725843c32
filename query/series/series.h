/*
 * Many runs on one scale, and the comparisons that lead from each build to the next. A series only
 * joins comparisons of two runs. Later runs of a build are read from their totals, unpaired.
 */
#pragma once

#include "query/series/summaries.h"

struct series_run {
	const struct view *view; /* without tables; NULL if the run lacks the event */
	uint32_t build;
	/* How its events per recording are brought to the first run's. It has no notes or sizes. */
	struct scaling scaling;
};

struct series_build {
	size_t first_run; /* which stands for it in comparisons with other builds */
	size_t run_count;
	const double *module_hits; /* of that run */
	uint32_t link;		   /* by which it was first reached; NO_INDEX for the first build */
};

/* Two builds that are next to each other somewhere. */
struct series_link {
	uint32_t builds[SIDE_COUNT]; /* in rising order */
	bool is_first;		     /* the link by which the later one was first reached */
	bool is_idle; /* both have the options' modules, so that it need not be compared */
};

struct series {
	struct run_set *set;
	enum subject subject;
	struct series_run *runs; /* one per run of the set */
	size_t run_count;
	VEC(struct series_build) builds;
	VEC(struct series_link) links;
	struct map link_index;
	struct summaries summaries;
	struct arena arena;
};

struct series_options {
	enum subject subject; /* of the links */
	enum scale_mode scale;
	/* If there are any, all that will be followed lies in the modules with these keys. */
	const uint64_t *modules;
	size_t module_count;
	bool unscaled; /* leaves every factor at 1, for a caller that only follows */
};

/* Borrows the set, whose event is chosen. The caller owns `*ret`. */
[[nodiscard]] struct error *series_create(struct run_set *set, struct series_options options,
					  struct series **ret);
void series_destroy(struct series *series);
DEFINE_CLEANUP(struct series *, series_destroy)

/* The index of the link between two builds, in either order, or NO_INDEX. */
uint32_t series_find_link(const struct series *series, uint32_t one, uint32_t other);

struct question series_link_question(const struct series *series, size_t link);
