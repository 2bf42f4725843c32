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

/* Some of a node's events, which were sampled in like circumstances. */
struct event_portion {
	uint32_t node, group;
	uint64_t events;
};

/* What tells more of the callers of some events. */
struct event_groups {
	VEC(struct event_portion) portions;
	/* A factor above 0 for the weights of a function's calls, for the events of one group. */
	double (*factor)(const void *context, uint32_t group, uint32_t caller);
	const void *context;
};

enum { ESTIMATE_PIECES = 8192 };

/*
 * Adds all the events of `stacks` to `ret`. Those under each root are divided among the callers of
 * its function, by weight, and so on outward. `functions` has a number for each root, or NO_INDEX.
 * Only about ESTIMATE_PIECES are kept apart, which bounds the result. It reorders `calls`.
 * `groups` may be NULL.
 */
void call_stacks_estimate(const struct call_stacks *stacks, const uint32_t *functions,
			  seen_call_vec *calls, const struct event_groups *groups,
			  struct call_stacks *ret);
