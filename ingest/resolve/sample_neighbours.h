/*
 * What the order of samples tells of the stacks that were cut short. A program that works in phases
 * calls malloc from one place at a time, and the last whole stack shows which phase it was in.
 */
#pragma once

#include "ingest/resolve/call_graph.h"
#include "model/call_stacks.h"

struct repaired_stacks {
	const struct call_stacks *stacks;
	enum caller_source source;
	const uint32_t
		*order; /* a node or NO_INDEX for each of some samples, as they were recorded */
	size_t order_count;
};

/*
 * Counts of whole samples. A sample's group is the innermost function with a frame in the last
 * whole stack before it. Functions and groups are indices in the graph. Starts zeroed.
 */
struct sample_neighbours {
	struct map by_group, by_function, by_both;
	uint32_t total;
};

/* Also adds the events of the stacks that are cut short to the portions of `groups`. */
void sample_neighbours_find(struct call_graph *graph, const struct repaired_stacks *repaired,
			    struct sample_neighbours *ret, struct event_groups *groups);

/* How likely a sample is to be in the group, if it is in the function or what that calls. */
double sample_neighbours_factor(const struct sample_neighbours *neighbours, uint32_t group,
				uint32_t function);
void sample_neighbours_free(struct sample_neighbours *neighbours);
