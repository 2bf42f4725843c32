/* Sums a tree of calls by function. */
#include "query/report/function_graph.h"

#include "base/intern.h"

/* A node of the cost tree, on the walk through it. */
struct walked_node {
	uint32_t child, sibling; /* or NO_INDEX */
	uint32_t call;		 /* from its parent, or NO_INDEX */
	double inclusive;
};

static uint32_t add_call(struct function_graph *graph, struct intern *keys,
			 const struct cost_node *node)
{
	uint32_t key[] = {graph->tree.nodes.items[node->parent].function, node->function};
	uint32_t index = intern_add(keys, key, sizeof key);
	if (index == graph->calls.count)
		vec_push(&graph->calls, (struct graph_call){key[0], key[1], .inlined = true});
	graph->calls.items[index].inlined &= node->inlined;
	graph->calls.items[index].estimated |= node->estimated;
	return index;
}

/* Sums own costs, links each node to its children, and returns the first root. */
static uint32_t link_nodes(struct function_graph *graph, struct walked_node *walked)
{
	CLEANUP(intern_free) struct intern keys = {0};
	uint32_t root = NO_INDEX, count = (uint32_t)graph->tree.nodes.count;
	for (uint32_t i = 0; i < count; i++)
		walked[i] = (struct walked_node){.child = NO_INDEX, .call = NO_INDEX};
	for (uint32_t i = count; i--;) {
		const struct cost_node *node = &graph->tree.nodes.items[i];
		graph->functions[node->function].own += node->events[SIDE_NEW];
		graph->functions[node->function].samples += node->samples[SIDE_NEW];
		walked[i].inclusive += node->events[SIDE_NEW];
		uint32_t *first = node->parent == NO_INDEX ? &root : &walked[node->parent].child;
		walked[i].sibling = *first;
		*first = i;
		if (node->parent != NO_INDEX) {
			walked[node->parent].inclusive += walked[i].inclusive;
			walked[i].call = add_call(graph, &keys, node);
		}
	}
	return root;
}

void function_graph_of(const struct view *view, struct function_graph *ret)
{
	cost_tree_of_run(view, NULL, &ret->tree);
	const struct cost_node *nodes = ret->tree.nodes.items;
	ret->functions = xcalloc(ret->tree.functions.count, sizeof *ret->functions);
	AUTO_FREE struct walked_node *walked = xcalloc(ret->tree.nodes.count, sizeof *walked);
	uint32_t at = link_nodes(ret, walked);

	/* How often each is on the path to `at`. Only the outermost counts. */
	AUTO_FREE uint32_t *open_functions =
		xcalloc(ret->tree.functions.count, sizeof *open_functions);
	AUTO_FREE uint32_t *open_calls = xcalloc(ret->calls.count, sizeof *open_calls);
	for (bool entering = true; at != NO_INDEX;) {
		uint32_t function = nodes[at].function, call = walked[at].call;
		if (entering) {
			if (!open_functions[function]++)
				ret->functions[function].inclusive += walked[at].inclusive;
			if (call != NO_INDEX && !open_calls[call]++)
				ret->calls.items[call].events += walked[at].inclusive;
			entering = walked[at].child != NO_INDEX;
			at = entering ? walked[at].child : at;
		} else {
			open_functions[function]--;
			if (call != NO_INDEX)
				open_calls[call]--;
			entering = walked[at].sibling != NO_INDEX;
			at = entering ? walked[at].sibling : nodes[at].parent;
		}
	}
}

void function_graph_free(struct function_graph *graph)
{
	cost_tree_free(&graph->tree);
	free(graph->functions);
	vec_free(&graph->calls);
}
