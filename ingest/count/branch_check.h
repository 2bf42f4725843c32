/*
 * Checks what a branch stack shows: what kind a branch is, whether a chain is cut after it, and
 * whether the code can run straight from one address to another.
 */
#pragma once

#include "ingest/count/modules.h"

/* A stack entry in one process. A `start` of 0 says that nothing is known before the branch. */
struct raw_step {
	uint64_t start, from, to;
	uint8_t recorded_type; /* PERF_BR_* */
	bool aborted;
};

/* A taken branch. */
struct edge {
	struct location from, to;
	enum branch_kind kind;
	bool backward, cross_4k, cross_2m;
	bool cuts;	 /* a chain ends with it, and the next one starts */
	bool interrupts; /* nothing is known of the path before it */
	/* An instruction that was started again, as after a fault, or arm64's isb. */
	bool is_no_branch;
	/* By the instruction at `from`; neither if that cannot tell. */
	bool confirmed, contradicted;
};

/* Arm gives a system call's return address as its source. This moves `*from` back to the svc. */
void branch_check_source(struct decoders *decoders, const struct raw_step *raw,
			 struct located *from, const struct located *to);

struct edge branch_check_edge(struct decoders *decoders, const struct raw_step *raw,
			      const struct located *from, const struct located *to);

enum { NOT_DROPPED = DROP_REASON_COUNT };

/*
 * NOT_DROPPED if execution can run straight from `start` to the instruction at `end`, else an enum
 * drop_reason. `*instructions` is 0 where the code is not known.
 */
unsigned branch_check_range(struct decoders *decoders, const struct located *start,
			    const struct located *end, uint32_t *instructions);
