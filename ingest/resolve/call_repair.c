/*
 * A function that ends in a tail call is in no stack. In a chain of frame pointers, one that has
 * no frame also hides its callers up to the first that has. Either way the call that is next in
 * the stack names the first missing function, whose code tells how it can have gone on.
 */
#include "ingest/resolve/call_repair.h"

#include "ingest/resolve/lost_callers.h"

enum {
	LONGEST_ROUTE = 4,	  /* in missing functions */
	MOST_SEARCH_STEPS = 4096, /* for one route */
	MOST_CHOICES = 8,	  /* among which a sample is divided */
	NEAR_BYTES = 24,	  /* samples this near to a call suggest how often it runs */
};

/* Which calls can be missing. Tail calls always can. */
enum missing_calls { MISSING_NONE, MISSING_FRAMELESS, MISSING_ANY };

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

/* One way on from a missing function. */
struct route_step {
	struct graph_exit *exit;
	struct graph_symbol *target; /* NULL if it is not known */
};

/* Those that start the shortest routes. */
struct route_choices {
	const struct route_step *steps;
	uint32_t count;
};

typedef VEC(struct route_step) route_step_vec;

struct repair {
	struct call_graph *graph;
	const struct caller_node *counted;
	struct repair_node *nodes;
	size_t count;
	bool chains_are_whole;
	route_step_vec callees; /* of indirect calls, that had frames; by the call's location */
	VEC(struct route_choices) routes;
	struct map route_index;
	struct arena arena;
	struct call_stacks result;
};

/* The search for a way to one counted node. */
struct route_search {
	struct repair *repair;
	const struct graph_symbol *goal;
	size_t steps_left;
};

static enum missing_calls missing_after(const struct graph_exit *exit, enum missing_calls missing)
{
	return exit->is_call ? MISSING_FRAMELESS : missing;
}

static bool can_be_missing(struct call_graph *graph, const struct graph_exit *exit,
			   enum missing_calls missing)
{
	return !exit->is_call || missing == MISSING_ANY ||
	       (missing == MISSING_FRAMELESS &&
		call_graph_frame_pointer(graph, exit_location(exit)) != FRAME_POINTER_OWN);
}

static bool leads_to_goal(struct route_search *search, struct graph_symbol *from,
			  enum missing_calls missing, unsigned length)
{
	if (is_same_function(from, search->goal))
		return true;
	if (!length || from->symbol->is_plt)
		return false;
	call_graph_read(search->repair->graph, from);
	for (struct graph_exit *exit = from->exits; exit < from->exits + from->exit_count; exit++) {
		if (!search->steps_left || !can_be_missing(search->repair->graph, exit, missing))
			continue;
		search->steps_left--;
		for (size_t i = 0; i < exit->target_count; i++)
			if (leads_to_goal(search, exit->targets[i], missing_after(exit, missing),
					  length - 1))
				return true;
	}
	return false;
}

static void add_routes(struct route_search *search, struct graph_symbol *from,
		       enum missing_calls missing, unsigned length, route_step_vec *steps)
{
	for (struct graph_exit *exit = from->exits; exit < from->exits + from->exit_count; exit++) {
		for (size_t i = 0; i < exit->target_count; i++) {
			if (leads_to_goal(search, exit->targets[i], missing_after(exit, missing),
					  length) &&
			    can_be_missing(search->repair->graph, exit, missing)) {
				vec_push(steps, (struct route_step){exit, exit->targets[i]});
				break;
			}
		}
	}
}

/* Without a known route: any call that is indirect, or that enters the goal's module. */
static void add_possible_routes(const struct route_search *search, struct graph_symbol *from,
				enum missing_calls missing, route_step_vec *steps)
{
	uint32_t module = search->goal->module;
	for (struct graph_exit *exit = from->exits; exit < from->exits + from->exit_count; exit++) {
		bool enters = exit->target_count && module != from->module &&
			      exit->targets[exit->target_count - 1]->module == module;
		if (exit->is_call && (enters || !exit->target_count) &&
		    can_be_missing(search->repair->graph, exit, missing))
			vec_push(steps, (struct route_step){exit, NULL});
	}
}

static struct route_choices routes_from(struct repair *repair, struct graph_symbol *from,
					const struct graph_symbol *goal, enum missing_calls missing)
{
	uint64_t key = hash_mix(hash_mix(hash_mix(0, missing), (uintptr_t)from), (uintptr_t)goal);
	uint32_t index = map_get_or_put(&repair->route_index, key, (uint32_t)repair->routes.count);
	if (index < repair->routes.count)
		return repair->routes.items[index];
	struct route_search search = {repair, goal, MOST_SEARCH_STEPS};
	AUTO_FREE route_step_vec steps = {0};
	call_graph_read(repair->graph, from);
	for (unsigned length = 0; length < LONGEST_ROUTE && !steps.count; length++)
		add_routes(&search, from, missing, length, &steps);
	if (!steps.count)
		add_possible_routes(&search, from, missing, &steps);
	vec_push(&repair->routes, (struct route_choices){ARENA_COPY_VEC(&repair->arena, &steps),
							 (uint32_t)steps.count});
	return repair->routes.items[index];
}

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
		take_step(repair, descent, choices.steps, false);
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
		if (choose(repair, descent, routes_from(repair, function, goal, descent.missing)))
			return;
		add_frame(repair, &descent,
			  (struct location){function->module, function->symbol->owner}, true);
	}
	arrive(repair, descent);
}

/* The one function that a direct call entered, or NULL if that cannot be told. */
static struct graph_symbol *callee_of(struct repair *repair, const struct graph_exit *call,
				      const struct repair_descent *descent)
{
	const struct graph_symbol *goal = descent->node->function;
	if (call->target_count == 1 && !call->targets[0]->symbol->is_plt)
		return call->targets[0];
	struct route_search search = {repair, goal, MOST_SEARCH_STEPS};
	for (unsigned length = 0; length < LONGEST_ROUTE; length++)
		for (size_t i = 0; i < call->target_count; i++)
			if (leads_to_goal(&search, call->targets[i], descent->missing, length))
				return call->targets[i];
	/* In a whole stack, what a stub leads to with no way on is the dynamic linker. */
	return call->target_count == 2 && descent->missing != MISSING_NONE ? call->targets[1]
									   : NULL;
}

static int compare_callees(const void *a, const void *b)
{
	const struct route_step *left = a, *right = b;
	struct location left_at = exit_location(left->exit), right_at = exit_location(right->exit);
	int order = location_compare(&left_at, &right_at);
	if (order || !left->target || !right->target)
		return order;
	return left->target->module != right->target->module
		       ? COMPARE(left->target->module, right->target->module)
		       : COMPARE(left->target->symbol->address, right->target->symbol->address);
}

/* An indirect call does not name the hidden function, but other samples show those that it calls.
 */
static void descend_from_indirect(struct repair *repair, struct repair_descent descent,
				  struct graph_exit *call)
{
	const struct route_step *callees = repair->callees.items;
	size_t first = lower_bound(callees, repair->callees.count, sizeof *callees,
				   &(struct route_step){call, NULL}, compare_callees);
	size_t end = first;
	AUTO_FREE route_step_vec steps = {0};
	for (; end < repair->callees.count && callees[end].exit == call; end++) {
		struct route_choices choices = routes_from(repair, callees[end].target,
							   descent.node->function, MISSING_ANY);
		for (size_t i = 0; i < choices.count; i++)
			if (choices.steps[i].target)
				vec_push(&steps, choices.steps[i]);
	}
	descent.estimated = true;
	if (end == first + 1 && steps.count) {
		descend(repair, descent, callees[first].target);
		return;
	}
	descent.length++;
	if (!choose(repair, descent, (struct route_choices){steps.items, (uint32_t)steps.count}))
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
		descend(repair, descent, callee_of(repair, parent->call, &descent));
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
	struct repair repair = {&graph, tally->nodes.items, nodes, .count = tally->nodes.count};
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
	vec_free(&repair.routes);
	map_free(&repair.route_index);
	arena_free(&repair.arena);
}
