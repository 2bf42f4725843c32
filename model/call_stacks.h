/* Builds a tree of call stacks. */
#pragma once

#include "base/vec.h"
#include "model/profile.h"

/* Starts zeroed. */
struct call_stacks {
	VEC(struct call_stack_node) nodes;
	struct map index;
};

/* Adds the node's events to the one with its parent, location and flags, which it may first make.
 */
uint32_t call_stacks_add(struct call_stacks *stacks, struct call_stack_node node);
void call_stacks_free(struct call_stacks *stacks);

/* Evidence that one function calls another. Functions have any small numbers. */
struct seen_call {
	uint32_t callee, caller;
	struct location at;
	double weight; /* above 0 */
	/* It adds no frame, as from a PLT stub or to a cold part: the callee gets the caller's. */
	bool passes_through;
};

typedef VEC(struct seen_call) seen_call_vec;

/*
 * Adds all the events of `stacks` to `ret`. Those under each root are divided among the callers of
 * its function, by weight, and so on outward. `functions` has a number for each root, or NO_INDEX.
 * Only about ESTIMATE_PIECES are kept apart, which bounds the result. It reorders `calls`.
 */
void call_stacks_estimate(const struct call_stacks *stacks, const uint32_t *functions,
			  seen_call_vec *calls, struct call_stacks *ret);

enum { ESTIMATE_PIECES = 8192 };
