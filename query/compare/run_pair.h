/* Two runs, paired and on one scale: what every comparison of two runs starts from. */
#pragma once

#include "query/pair/pairing.h"
#include "query/stats/verdict.h"
#include "query/view/totals.h"

struct run_pair {
	const struct view *views[SIDE_COUNT];
	struct pairing *pairing;
	struct scaling scaling; /* for all rows of these two runs, whatever they are rows of */
	struct arena arena;
};

/* Borrows the views, and fails as pairing_create() does. The caller owns `*ret`. */
[[nodiscard]] struct error *run_pair_create(const struct view *before, const struct view *after,
					    const struct pairing_options *options,
					    enum scale_mode mode, struct warnings *warnings,
					    struct run_pair **ret);
/* The same without options, which cannot fail. */
struct run_pair *run_pair_of(const struct view *before, const struct view *after,
			     enum scale_mode mode);
void run_pair_destroy(struct run_pair *pair);
DEFINE_CLEANUP(struct run_pair *, run_pair_destroy)

/* Any rows of the two runs, ready for verdicts_judge(). It borrows the pair and the rows. */
struct verdict_table run_pair_table(const struct run_pair *pair, const struct verdict_input *rows,
				    size_t count, struct arena *arena);

/*
 * The `scaling` of the pair of two runs that are not loaded. False where totals do not tell it: for
 * the median of two builds, or of a program with few functions.
 */
bool scale_of_totals(const struct run_totals *before, const struct run_totals *after,
		     enum scale_mode mode, struct arena *arena, struct scaling *ret);
