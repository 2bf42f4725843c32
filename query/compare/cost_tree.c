/* Call trees as one tree of source lines. */
#include "query/compare/cost_tree.h"

#include <assert.h>

#include "base/intern.h"
#include "base/text.h"
#include "query/compare/run_pair.h"
#include "query/pair/source_map.h"
#include "query/view/call_tree.h"
#include "query/view/hot_rows.h"

struct cost_tree_builder {
	struct cost_tree *tree;
	struct source_map *map;
	enum side side;
	struct intern node_keys;     /* by the index of their node */
	struct intern function_keys; /* the map's numbers, by the index of their function */
};

static uint32_t add_function(struct cost_tree_builder *builder, uint32_t number,
			     const struct site *site, const struct frame *frame)
{
	struct cost_tree *tree = builder->tree;
	uint32_t index = intern_add(&builder->function_keys, &number, sizeof number);
	if (index == tree->functions.count) {
		const struct function_version *sides =
			source_map_function(builder->map, number)->sides;
		const struct function_version *version =
			&sides[sides[SIDE_NEW].presence == PRESENCE_HELD ? SIDE_NEW : SIDE_OLD];
		vec_push(&tree->functions,
			 (struct cost_function){
				 .module = version->module ? version->module : site->module,
				 .name = version->name,
				 .display = version->display,
				 .path = version->path,
				 .first_line = version->first_line,
			 });
	}
	struct cost_function *function = &tree->functions.items[index];
	if (frame && builder->side == SIDE_NEW && !text_equal(frame->display, function->display))
		function->has_instances = true;
	return index;
}

static uint32_t add_node(struct cost_tree_builder *builder, uint32_t parent,
			 const struct call_node *call, const struct frame *frame)
{
	const struct site *site = &call->site;
	struct source_position position =
		source_map_locate(builder->map, builder->side, site->module, site->function, frame);
	bool has_line = frame && !call->line_unknown;
	struct cost_node node = {
		.parent = parent,
		.function = add_function(builder, position.function, site, frame),
		.inlined = frame && frame->caller,
	};
	node.estimated = call->estimated && !node.inlined;
	uint32_t key[] = {parent, node.function, has_line ? position.line : NO_INDEX, node.inlined,
			  node.estimated};
	uint32_t index = intern_add(&builder->node_keys, key, sizeof key);
	if (index < builder->tree->nodes.count)
		return index;
	if (has_line && builder->side == SIDE_NEW) {
		node.path = frame->file;
		node.line = frame->line;
	} else if (has_line) {
		source_map_line_at(builder->map, position.line, SIDE_NEW, &node.path, &node.line);
	}
	if (!node.path)
		node.path = builder->tree->functions.items[node.function].path;
	vec_push(&builder->tree->nodes, node);
	return index;
}

/* Adds the frames of a call, outermost first, and returns the node of the innermost. */
static uint32_t add_frames(struct cost_tree_builder *builder, uint32_t parent,
			   const struct call_node *call)
{
	AUTO_FREE VEC(const struct frame *) frames = {0};
	for (const struct frame *frame = call->site.frame; frame; frame = frame->caller)
		if (!call->line_unknown || !frame->caller)
			vec_push(&frames, frame);
	if (!frames.count)
		return add_node(builder, parent, call, NULL);
	while (frames.count)
		parent = add_node(builder, parent, call, frames.items[--frames.count]);
	return parent;
}

static void add_cost(struct cost_node *node, enum side side, const struct view *view,
		     const struct call_node *call, const struct selection *selection)
{
	double events = 0;
	for (size_t i = 0; i < view->recording_count; i++)
		events += call->own[i];
	if (events <= 0)
		return;
	struct location at = {.module = (uint32_t)(call->site.module - view->run->modules),
			      .address = call->site.address};
	size_t index = first_spot_from(view, at);
	assert(index < view->spot_count);
	const struct view_spot *spot = &view->spots[index];
	if (selection && !selection_has_function(selection, &view->functions[spot->row]))
		return;
	node->events[side] += events;
	node->samples[side] += events / (double)spot->spot.events * (double)spot->spot.samples;
}

static void add_run(struct cost_tree_builder *builder, const struct view *view,
		    const struct selection *selection)
{
	CLEANUP(call_tree_destroyp) struct call_tree *calls = call_tree_create(view);
	AUTO_FREE uint32_t *node_of = xcalloc(calls->node_count, sizeof *node_of);
	builder->tree->sources[builder->side] = calls->source;
	for (size_t i = 0; i < calls->node_count; i++) {
		const struct call_node *call = &calls->nodes[i];
		node_of[i] = add_frames(
			builder, call->parent == NO_INDEX ? NO_INDEX : node_of[call->parent], call);
		add_cost(&builder->tree->nodes.items[node_of[i]], builder->side, view, call,
			 selection);
	}
}

void cost_tree_of_pair(const struct view *const views[SIDE_COUNT], struct pairing *pairing,
		       const struct selection *selection, struct cost_tree *ret)
{
	struct cost_tree_builder builder = {ret, pairing_source_map(pairing), .side = SIDE_NEW};
	add_run(&builder, views[SIDE_NEW], selection);
	builder.side = SIDE_OLD;
	if (views[SIDE_OLD])
		add_run(&builder, views[SIDE_OLD], selection);
	intern_free(&builder.node_keys);
	intern_free(&builder.function_keys);
}

void cost_tree_of_run(const struct view *view, const struct selection *selection,
		      struct cost_tree *ret)
{
	/* Paired with itself, a run has the source functions that it has in any comparison. */
	CLEANUP(run_pair_destroyp) struct run_pair *pair = run_pair_of(view, view, SCALE_NONE);
	cost_tree_of_pair((const struct view *[]){NULL, view}, pair->pairing, selection, ret);
}

void cost_tree_free(struct cost_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->functions);
}

static uint32_t frame_named(const folded_stack_vec *stacks, uint32_t stack, uint32_t name)
{
	while (stack != NO_INDEX && stacks->items[stack].name != name)
		stack = stacks->items[stack].parent;
	return stack;
}

void cost_tree_fold(const struct cost_tree *tree, const uint32_t *name_of, enum recursion recursion,
		    folded_stack_vec *ret)
{
	CLEANUP(intern_free) struct intern keys = {0};
	AUTO_FREE uint32_t *stack_of = xcalloc(tree->nodes.count, sizeof *stack_of);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct cost_node *node = &tree->nodes.items[i];
		uint32_t parent = node->parent == NO_INDEX ? NO_INDEX : stack_of[node->parent];
		uint32_t name = name_of[node->function], key[] = {parent, name};
		uint32_t stack =
			recursion == RECURSION_JOINED ? frame_named(ret, parent, name) : NO_INDEX;
		if (stack == NO_INDEX)
			stack = intern_add(&keys, key, sizeof key);
		if (stack == ret->count)
			vec_push(ret, (struct folded_stack){.parent = parent, .name = name});
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			ret->items[stack].events[side] += node->events[side];
		stack_of[i] = stack;
	}
}
