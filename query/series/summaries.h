/* Gets the comparisons of pairs of a set's runs: from the database's cache, else by making them. */
#pragma once

#include "query/compare/summary.h"
#include "query/view/run_set.h"

struct question {
	size_t runs[SIDE_COUNT];
	enum subject subject;
	bool scale_only; /* it wants no rows, of any subject */
	bool is_rare;	 /* its answer is not worth the room in the cache */
};

/* Set the first two, and zero the rest. */
struct summaries {
	struct run_set *set;
	enum scale_mode mode;
	struct map index;	    /* by question */
	VEC(struct buffer) answers; /* an empty one is in the cache, and is read when needed */
	VEC(struct question) expected;
	struct buffer latest;
	struct pair_summary summary;
};

void summaries_free(struct summaries *summaries);

/* `filter` is as for pair_summary_decode(). `*ret` lasts until the next call. */
[[nodiscard]] struct error *summaries_get(struct summaries *summaries, struct question question,
					  const struct key_filter *filter,
					  const struct pair_summary **ret);

/*
 * Tells which questions will be asked, in or against that order. An answer that is missing is then
 * made side by side with those of its neighbours, which should share runs with it.
 */
void summaries_expect(struct summaries *summaries, const struct question *questions, size_t count);
