/*
 * A function that ends in a tail call is in no stack. In a chain of frame pointers, one that has
 * no frame also hides its callers up to the first that has. Either way the call that is next in
 * the stack names the first missing function, whose code tells how it can have gone on.
 */
#include "ingest/resolve/call_repair.h"

#include "ingest/resolve/call_routes.h"
#include "ingest/resolve/lost_callers.h"

enum { NEAR_BYTES = 24 }; /* samples this near to a call suggest how often it runs */

/* What is known of a counted node. */
struct repair_node {
	struct location at;
	struct graph_symbol *function; /* or NULL */
	struct graph_exit *call;       /* or NULL */
	uint64_t events;	       /* with those of the nodes under it */
	uint32_t parent;	       /* NO_INDEX also if that was no return address */
	uint32_t repaired;
	bool is_junk;
};

struct repair {
	struct call_graph *graph;
	const struct caller_node *counted;
	struct repair_node *nodes;
	size_t count;
	bool chains_are_whole;
	route_step_vec callees; /* of indirect calls, that had frames; by the call's location */
	struct call_routes routes;
	struct call_stacks result;
};

/* A counted node, or a part of its events, on its way down from its parent's copy. */
struct repair_descent {
	struct repair_node *node;
	bool may_divide; /* it has no children */
	uint64_t events;
	uint32_t parent;
	bool estimated; /* the next link is */
	enum missing_calls missing;
	unsigned length;
};

static void add_frame(struct repair *repair, struct repair_descent *descent, struct location at,
		      bool line_unknown)
{
	descent->parent = call_stacks_add(
		&repair->result,
		(struct call_stack_node){descent->parent, descent->estimated, line_unknown, at, 0});
	descent->estimated = false;
}

static void arrive(struct repair *repair, struct repair_descent descent)
{
	add_frame(repair, &descent, descent.node->at, false);
	repair->result.nodes.items[descent.parent].events += descent.events;
	descent.node->repaired = descent.parent;
}

static void descend(struct repair *repair, struct repair_descent descent,
		    struct graph_symbol *function);

static void take_step(struct repair *repair, struct repair_descent descent,
		      const struct route_step *step, bool is_guess)
{
	if (!exit_stays(step->exit))
		add_frame(repair, &descent, exit_location(step->exit), false);
	descent.estimated |= is_guess || !step->target;
	descent.missing = missing_after(step->exit, descent.missing);
	descend(repair, descent, step->target);
}

/* False if nothing tells which of the choices ran. */
static bool choose(struct repair *repair, struct repair_descent descent,
		   struct route_choices choices)
{
	if (choices.count == 1) {
		take_step(repair, descent, choices.steps, choices.is_partial);
		return true;
	}
	double weight = 0;
	size_t left = 0;
	for (size_t i = 0; i < choices.count; i++) {
		weight += choices.steps[i].exit->weight;
		left += choices.steps[i].exit->weight > 0;
	}
	if (!left || left > (descent.may_divide && descent.length == 1 ? MOST_CHOICES : 1))
		return false;
	uint64_t events = descent.events;
	for (const struct route_step *step = choices.steps; left; step++) {
		if (step->exit->weight == 0)
			continue;
		uint64_t share = (uint64_t)((double)events * step->exit->weight / weight);
		descent.events = --left ? MIN(share, events) : events;
		events -= descent.events;
		weight -= step->exit->weight;
		if (descent.events || !descent.may_divide)
			take_step(repair, descent, step, true);
	}
	return true;
}

/* Adds what is missing from `function`, which is NULL if it is not known, down to the node. */
static void descend(struct repair *repair, struct repair_descent descent,
		    struct graph_symbol *function)
{
	const struct graph_symbol *goal = descent.node->function;
	if (function && !is_same_function(function, goal) && descent.length++ < LONGEST_ROUTE) {
		if (choose(repair, descent,
			   routes_from(&repair->routes, function, goal, descent.missing)))
			return;
		add_frame(repair, &descent,
			  (struct location){function->module, function->symbol->owner}, true);
	}
	arrive(repair, descent);
}

static int compare_call(const void *step, const void *location)
{
	struct location at = exit_location(((const struct route_step *)step)->exit);
	return location_compare(&at, location);
}

static int compare_callees(const void *a, const void *b)
{
	const struct route_step *left = a, *right = b;
	struct location right_at = exit_location(right->exit);
	int order = compare_call(left, &right_at);
	if (order)
		return order;
	return left->target->module != right->target->module
		       ? COMPARE(left->target->module, right->target->module)
		       : COMPARE(left->target->symbol->address, right->target->symbol->address);
}

/* An indirect call does not name the hidden function, but other samples show those that it calls.
 */
static void descend_from_indirect(struct repair *repair, struct repair_descent descent,
				  const struct graph_exit *call)
{
	const struct route_step *callees = repair->callees.items;
	struct location at = exit_location(call), after = {at.module, at.address + 1};
	size_t first =
		lower_bound(callees, repair->callees.count, sizeof *callees, &at, compare_call);
	size_t end =
		lower_bound(callees, repair->callees.count, sizeof *callees, &after, compare_call);
	struct route_choices choices = {0};
	if (end > first)
		choices = routes_from_callees(&repair->routes, callees + first, end - first,
					      descent.node->function);
	descent.estimated = true;
	if (end == first + 1 && choices.count) {
		descend(repair, descent, callees[first].target);
		return;
	}
	descent.length++;
	if (!choose(repair, descent, choices))
		arrive(repair, descent);
}

static bool lacks_frame(struct repair *repair, const struct repair_node *node)
{
	enum frame_pointer state = call_graph_frame_pointer(repair->graph, node->at);
	return state == FRAME_POINTER_INHERITED || state == FRAME_POINTER_REUSED;
}

/* The call above a node, if frames could be hidden between them; else NULL. */
static struct graph_exit *uncertain_call(const struct repair *repair,
					 const struct repair_node *node)
{
	return node->parent != NO_INDEX && node->function && node->events &&
			       !repair->counted[node->parent].frame.is_certain
		       ? repair->nodes[node->parent].call
		       : NULL;
}

static void add_node(struct repair *repair, size_t index)
{
	struct repair_node *node = &repair->nodes[index];
	const struct repair_node *parent =
		node->parent == NO_INDEX ? NULL : &repair->nodes[node->parent];
	struct repair_descent descent = {node, node->events == repair->counted[index].events,
					 repair->counted[index].events,
					 .parent = parent ? parent->repaired : NO_INDEX};
	if (!parent || !parent->call || !node->function) {
		arrive(repair, descent);
		return;
	}
	/* Without call frame information, only a call to another function shows that. */
	bool may_hide = uncertain_call(repair, node) && !repair->chains_are_whole &&
			call_graph_frame_pointer(repair->graph, node->at) != FRAME_POINTER_OWN;
	descent.missing = may_hide ? MISSING_ANY : MISSING_NONE;
	if (parent->call->target_count)
		descend(repair, descent,
			route_callee(&repair->routes, parent->call, node->function,
				     descent.missing));
	else if (may_hide && lacks_frame(repair, node))
		descend_from_indirect(repair, descent, parent->call);
	else
		arrive(repair, descent);
}

/* Code that uses the frame pointer's register for data leaves junk in a chain, which is cut there.
 */
static void identify_nodes(struct repair *repair, const struct event_tables *tables)
{
	for (size_t i = 0; i < repair->count; i++) {
		const struct recorded_frame *frame = &repair->counted[i].frame;
		struct repair_node *node = &repair->nodes[i];
		uint32_t parent = repair->counted[i].parent;
		node->parent =
			parent != NO_INDEX && repair->nodes[parent].is_junk ? NO_INDEX : parent;
		node->at = event_tables_locate(tables,
					       (struct location){frame->module, frame->address});
		node->function = call_graph_function(repair->graph, node->at);
		struct graph_exit *call = call_graph_exit_at(repair->graph, node->at);
		if (call && call->is_call &&
		    node->at.address ==
			    call->address + (frame->returns_here ? call->size - 1 : 0)) {
			node->call = call;
			node->at.address = call->address;
		} else {
			node->is_junk = frame->returns_here && !frame->is_certain &&
					node->function && !node->function->is_opaque;
		}
	}
	for (size_t i = repair->count; i--;) {
		struct repair_node *node = &repair->nodes[i];
		node->events += repair->counted[i].events;
		if (node->parent != NO_INDEX)
			repair->nodes[node->parent].events += node->events;
	}
}

static void weigh_exits(struct repair *repair)
{
	for (size_t i = 0; i < repair->count; i++) {
		const struct repair_node *node = &repair->nodes[i];
		struct graph_symbol *function = node->function;
		uint64_t own = repair->counted[i].events;
		if (node->call)
			node->call->weight += (double)(node->events - own);
		if (!function || !own)
			continue;
		uint64_t low = node->at.address - MIN(node->at.address, NEAR_BYTES);
		for (size_t e = call_graph_exit_from(repair->graph, function, low);
		     e < function->exit_count && function->exits[e].address - low <= 2 * NEAR_BYTES;
		     e++)
			function->exits[e].weight += (double)own;
	}
}

static bool calls(const struct graph_exit *call, const struct graph_symbol *function)
{
	for (size_t i = 0; i < call->target_count; i++)
		if (is_same_function(call->targets[i], function))
			return true;
	return false;
}

/* Some recorders write whole stacks as call chains: a function without a frame has its caller. */
static void survey_chains(struct repair *repair)
{
	uint64_t shown = 0, hidden = 0;
	AUTO_FREE route_step_vec callees = {0};
	for (const struct repair_node *node = repair->nodes; node < repair->nodes + repair->count;
	     node++) {
		struct graph_exit *call = uncertain_call(repair, node);
		if (!call)
			continue;
		if (lacks_frame(repair, node) && call->target_count)
			*(calls(call, node->function) ? &shown : &hidden) += node->events;
		else if (!lacks_frame(repair, node) && !call->target_count)
			vec_push(&callees, (struct route_step){call, node->function});
	}
	repair->chains_are_whole = shown > hidden;
	vec_sort(&callees, compare_callees);
	vec_for_each(callee, &callees)
		if (callee == callees.items || compare_callees(callee - 1, callee) != 0)
			vec_push(&repair->callees, *callee);
}

void call_repair_build(struct event_tables *tables, const struct run_modules *modules,
		       struct arena *arena)
{
	struct caller_tally *tally = &tables->tally->callers;
	if (!tally->nodes.count)
		return;
	AUTO_FREE struct repair_node *nodes = xcalloc(tally->nodes.count, sizeof *nodes);
	CLEANUP(call_graph_free)
	struct call_graph graph = {modules->list, .module_count = modules->count};
	struct repair repair = {&graph, tally->nodes.items, nodes, .count = tally->nodes.count,
				.routes.graph = &graph};
	identify_nodes(&repair, tables);
	weigh_exits(&repair);
	survey_chains(&repair);
	for (size_t i = 0; i < repair.count; i++)
		if (nodes[i].events)
			add_node(&repair, i);

	CLEANUP(call_stacks_free) struct call_stacks stacks = {0};
	vec_for_each(node, &tally->order)
		*node = nodes[*node].events ? nodes[*node].repaired : NO_INDEX;
	struct repaired_stacks repaired = {&repair.result, tables->profile->callers,
					   tally->order.items, tally->order.count};
	lost_callers_estimate(&graph, &repaired, &stacks);
	tables->profile->call_stacks = ARENA_COPY_VEC(arena, &stacks.nodes);
	tables->profile->call_stack_count = stacks.nodes.count;
	call_stacks_free(&repair.result);
	vec_free(&repair.callees);
	call_routes_free(&repair.routes);
}
