/* Where samples follow each other at random, all factors of one group are alike and change nothing.
 */
#include "ingest/resolve/sample_neighbours.h"

enum {
	MOST_INNER_FRAMES = 8,
	PRIOR_SAMPLES = 2, /* that each function is taken to have had at random times */
};

struct ordered_node {
	uint32_t function;
	uint32_t framed; /* the innermost function with a frame in its stack, or NO_INDEX */
	uint32_t samples;
	bool is_whole; /* its stack reaches a frame of the program, past any library's */
};

static void count(struct map *counts, uint64_t key)
{
	map_claim(counts, key, 0)->value++;
}

static double count_of(const struct map *counts, uint64_t key)
{
	uint32_t found = map_get(counts, key);
	return found == NO_INDEX ? 0 : found;
}

static uint64_t pair_key(uint32_t first, uint32_t second)
{
	return hash_mix(0, (uint64_t)first << 32 | second);
}

static struct ordered_node *describe_nodes(struct call_graph *graph,
					   const struct call_stacks *stacks)
{
	struct ordered_node *nodes = xcalloc(stacks->nodes.count, sizeof *nodes);
	for (size_t i = 0; i < stacks->nodes.count; i++) {
		const struct call_stack_node *node = &stacks->nodes.items[i];
		nodes[i] = node->parent == NO_INDEX ? (struct ordered_node){.framed = NO_INDEX}
						    : nodes[node->parent];
		nodes[i].function = call_graph_index(graph, node->at);
		if (!node->line_unknown &&
		    call_graph_frame_pointer(graph, node->at) != FRAME_POINTER_OWN)
			continue;
		nodes[i].framed = nodes[i].function;
		nodes[i].is_whole |= !module_is_library(graph->modules[node->at.module].module);
	}
	return nodes;
}

static void count_whole(struct sample_neighbours *neighbours, const struct call_stacks *stacks,
			const struct ordered_node *nodes, uint32_t node, uint32_t group)
{
	neighbours->total++;
	count(&neighbours->by_group, group);
	for (size_t depth = 0; node != NO_INDEX && depth < MOST_INNER_FRAMES; depth++) {
		count(&neighbours->by_function, nodes[node].function);
		count(&neighbours->by_both, pair_key(group, nodes[node].function));
		if (nodes[node].function == nodes[node].framed)
			return;
		node = stacks->nodes.items[node].parent;
	}
}

void sample_neighbours_find(struct call_graph *graph, const struct repaired_stacks *repaired,
			    struct sample_neighbours *ret, struct event_groups *groups)
{
	const struct call_stacks *stacks = repaired->stacks;
	if (repaired->source != CALLERS_FRAME_POINTERS)
		return;
	AUTO_FREE struct ordered_node *nodes = describe_nodes(graph, stacks);
	CLEANUP(map_free) struct map portions = {0};
	uint32_t group = NO_INDEX;
	for (size_t i = 0; i < repaired->order_count; i++) {
		uint32_t node = repaired->order[i];
		if (node == NO_INDEX)
			continue;
		if (!nodes[node].is_whole && group != NO_INDEX) {
			uint32_t index = map_get_or_put(&portions, pair_key(node, group),
							(uint32_t)groups->portions.count);
			vec_extend_to(&groups->portions, (size_t)index + 1);
			uint64_t samples = groups->portions.items[index].events + 1;
			groups->portions.items[index] =
				(struct event_portion){node, group, samples};
			nodes[node].samples++;
		} else if (nodes[node].is_whole) {
			if (group != NO_INDEX)
				count_whole(ret, stacks, nodes, node, group);
			group = nodes[node].framed;
		}
	}
	vec_for_each(portion, &groups->portions)
		portion->events *=
			stacks->nodes.items[portion->node].events / nodes[portion->node].samples;
}

double sample_neighbours_factor(const struct sample_neighbours *neighbours, uint32_t group,
				uint32_t function)
{
	double at_random = (count_of(&neighbours->by_group, group) + 1) / (neighbours->total + 1);
	return (count_of(&neighbours->by_both, pair_key(group, function)) +
		PRIOR_SAMPLES * at_random) /
	       (count_of(&neighbours->by_function, function) + PRIOR_SAMPLES);
}

void sample_neighbours_free(struct sample_neighbours *neighbours)
{
	map_free(&neighbours->by_group);
	map_free(&neighbours->by_function);
	map_free(&neighbours->by_both);
}
