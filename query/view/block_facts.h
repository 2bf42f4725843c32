/* What can be said of a range from its function's code and the other ranges of its run. */
#pragma once

#include "query/view/view.h"

/* perf's word for a branch: "COND_FWD", "COND_BWD", "UNCOND", "RET" and so on; NULL if unknown. */
const char *branch_type_name(enum branch_kind kind, bool backward);

/*
 * How many basic blocks the range runs through, or 0 where the code is not known. A place at which
 * another range of the run starts is an entry too, which finds the targets of jump tables.
 */
uint32_t block_basic_blocks(const struct view *view, const struct view_block *block);

/* Instructions per cycle, or NAN. */
double block_ipc(const struct view_block *block);

typedef VEC(uint64_t) address_vec;

/*
 * Replaces `*entries` by the addresses from `start` to `last` inclusive at which a basic block
 * begins, in rising order. `start` is always the first.
 */
void basic_block_entries(const struct view *view, struct location start, uint64_t last,
			 address_vec *entries);

/* What the run's ranges say of one instruction. */
struct branch_flow {
	uint64_t taken;		  /* sightings of the ranges that end at it */
	uint64_t passed;	  /* and of those that run through it */
	struct outcomes outcomes; /* where it was taken */
};

struct branch_flow branch_flow_at(const struct view *view, struct location at);

/* What perf's annotations tell of a taken branch. */
struct branch_facts {
	enum branch_kind kind;
	bool backward;
	uint64_t count; /* the sightings that `outcomes` covers */
	struct outcomes outcomes;
	double cycles, iterations; /* means, or NAN */
};

/* The percentage that was predicted, or NAN where the hardware does not say. */
double outcomes_predicted(const struct outcomes *outcomes);

/*
 * "(RET CROSS_2M predicted:97.5% abort:1.0% cycles:2 iter:12)", or "" if nothing is known. As in
 * perf, a branch that was always predicted, or never aborted, does not say so.
 */
const char *branch_annotation(struct arena *arena, const struct branch_facts *facts);

/* The annotation of the branch that ends a range. */
const char *block_annotation(struct arena *arena, const struct view *view,
			     const struct view_block *block);
