/* Unites the call stacks of a view's recordings. */
#include "query/view/call_tree.h"

#include "query/view/branch_callers.h"

struct tree_builder {
	struct call_stacks united;
	VEC(double) own; /* by node, then recording */
	size_t recording_count;
};

static void add_nodes(struct tree_builder *builder, size_t recording,
		      const struct call_stack_node *nodes, size_t count)
{
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof *places);
	for (size_t i = 0; i < count; i++) {
		struct call_stack_node node = nodes[i];
		if (node.parent != NO_INDEX)
			node.parent = places[node.parent];
		places[i] = call_stacks_add(&builder->united, node);
		vec_extend_to(&builder->own,
			      builder->united.nodes.count * builder->recording_count);
		builder->own.items[places[i] * builder->recording_count + recording] +=
			(double)node.events;
	}
}

static enum caller_source add_recording(struct tree_builder *builder, const struct view *view,
					size_t recording)
{
	const struct event_profile *event = view->recordings[recording];
	if (event->call_stack_count) {
		add_nodes(builder, recording, event->call_stacks, event->call_stack_count);
		return event->callers;
	}
	CLEANUP(call_stacks_free) struct call_stacks stacks = {0};
	bool has_branches = event->stack_mode == STACKS_ALL;
	if (has_branches)
		branch_callers_find(view->run, event, &stacks);
	else
		for (size_t i = 0; i < event->spot_count; i++)
			vec_push(&stacks.nodes,
				 (struct call_stack_node){NO_INDEX, .at = event->spots[i].at,
							  .events = event->spots[i].events});
	add_nodes(builder, recording, stacks.nodes.items, stacks.nodes.count);
	return has_branches ? CALLERS_BRANCHES : CALLERS_NONE;
}

struct call_tree *call_tree_create(const struct view *view)
{
	struct call_tree *tree = xcalloc(1, sizeof *tree);
	struct tree_builder builder = {.recording_count = view->recording_count};
	tree->view = view;
	for (size_t i = 0; i < view->recording_count; i++) {
		enum caller_source source = add_recording(&builder, view, i);
		tree->source = i ? MIN(tree->source, source) : source;
	}
	const double *own = arena_own(&tree->arena, builder.own.items);
	tree->node_count = builder.united.nodes.count;
	struct call_node *nodes = ARENA_NEW(&tree->arena, struct call_node, tree->node_count);
	vec_for_each(node, &builder.united.nodes) {
		size_t i = (size_t)(node - builder.united.nodes.items);
		nodes[i] = (struct call_node){node->parent, site_at(view->run, node->at),
					      node->estimated, node->line_unknown,
					      own + i * view->recording_count};
	}
	tree->nodes = nodes;
	call_stacks_free(&builder.united);
	return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
	if (tree)
		arena_free(&tree->arena);
	free(tree);
}
