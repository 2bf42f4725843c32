/*
 * The code tells which calls can enter a function, and the other stacks how busy each of them is.
 * Each function has two numbers. The odd one is for a root that keeps its caller's frame pointer:
 * its chain was lost only because that caller had none, so callers that have one are ruled out.
 */
#include "ingest/resolve/lost_callers.h"

enum {
	/* A function that no sample shows may be on a stack if it is short, or a library's entry.
	 */
	LONGEST_WRAPPER = 512,
	MOST_WRAPPERS = 3,
};

/* The weight of a call that the code allows and no sample supports, in events. */
static const double NO_EVIDENCE = 0.25;

struct caller_search {
	struct call_graph *graph;
	struct map odd_roots; /* by the function's index */
	struct map callbacks; /* by the address of the exit */
	seen_call_vec calls;
	VEC(struct graph_symbol *) functions; /* whose exits count */
};

static uint32_t index_of(struct call_graph *graph, const struct graph_symbol *function)
{
	return map_get(&graph->by_symbol, (uintptr_t)function->symbol);
}

static void add_call(struct caller_search *search, const struct graph_exit *exit,
		     const struct graph_symbol *target, double weight)
{
	uint32_t callee = index_of(search->graph, target);
	struct seen_call call = {2 * callee, 2 * index_of(search->graph, exit->function),
				 exit_location(exit), weight, exit_stays(exit)};
	vec_push(&search->calls, call);
	call.callee++;
	if (map_get(&search->odd_roots, callee) != NO_INDEX &&
	    call_graph_frame_pointer(search->graph, call.at) != FRAME_POINTER_OWN)
		vec_push(&search->calls, call);
}

static void add_exits(struct caller_search *search, struct graph_symbol *function,
		      bool follows_wrappers)
{
	call_graph_read(search->graph, function);
	for (const struct graph_exit *exit = function->exits;
	     exit < function->exits + function->exit_count; exit++) {
		double weight = function->is_seen ? exit->weight + NO_EVIDENCE
				: exit->is_call	  ? NO_EVIDENCE / 16
						  : function->inflow;
		for (size_t i = 0; i < exit->target_count; i++) {
			struct graph_symbol *target = exit->targets[i];
			add_call(search, exit, target, weight);
			bool may_be_quick = target->symbol->size <= LONGEST_WRAPPER ||
					    target->module != function->module ||
					    (!function->is_seen && !exit->is_call);
			if (follows_wrappers && !target->is_seen && target->inflow == 0 &&
			    !target->symbol->is_plt && may_be_quick)
				vec_push(&search->functions, target);
			target->inflow += weight;
		}
	}
}

/* Adds the indirect calls that the stacks show, and gives the others their weights. */
static void add_stacks(struct caller_search *search, const struct call_stacks *stacks)
{
	const struct call_stack_node *nodes = stacks->nodes.items;
	AUTO_FREE uint64_t *under = xcalloc(stacks->nodes.count, sizeof *under);
	CLEANUP(map_free) struct map indices = {0};
	for (size_t i = stacks->nodes.count; i--;) {
		struct graph_symbol *function = call_graph_function(search->graph, nodes[i].at);
		if (function && !function->is_seen && !function->symbol->is_plt) {
			function->is_seen = true;
			vec_push(&search->functions, function);
		}
		uint32_t parent = nodes[i].parent;
		if (parent == NO_INDEX)
			continue;
		uint64_t events = under[i] + nodes[i].events;
		under[parent] += events;
		struct graph_exit *exit = call_graph_exit_at(search->graph, nodes[parent].at);
		if (!exit || !function || nodes[parent].line_unknown)
			continue;
		exit->weight += (double)events;
		if (exit->target_count || !events)
			continue;
		if (function->module != exit->function->module)
			map_put(&search->callbacks, (uintptr_t)exit, 1);
		uint32_t index = map_get_or_put(
			&indices, hash_mix(hash_mix(0, (uintptr_t)exit), (uintptr_t)function),
			(uint32_t)search->calls.count);
		if (index < search->calls.count && search->calls.items)
			search->calls.items[index].weight += (double)events;
		else
			add_call(search, exit, function, (double)events);
	}
}

/* Whether the stacks show that it calls back into another module, as qsort's does. */
static bool calls_back(const struct caller_search *search, const struct graph_exit *exit)
{
	return map_get(&search->callbacks, (uintptr_t)exit) != NO_INDEX;
}

/*
 * A sampled function of a library that nothing is known to call, such as one in stdio's tables, is
 * put down to the library's own indirect calls. They are the callers of one number for the module.
 */
static void add_library_pointers(struct caller_search *search, const struct call_stacks *stacks,
				 const uint32_t *numbers)
{
	struct call_graph *graph = search->graph;
	uint32_t first = 2 * (uint32_t)graph->functions.count;
	vec_for_each(function, &search->functions) {
		const struct graph_exit *exits = (*function)->exits;
		for (const struct graph_exit *exit = exits; exit < exits + (*function)->exit_count;
		     exit++)
			if (exit->is_call && !exit->target_count && exit->weight > 0 &&
			    !calls_back(search, exit))
				vec_push(&search->calls,
					 (struct seen_call){first + (*function)->module,
							    2 * index_of(graph, *function),
							    exit_location(exit), exit->weight,
							    false});
	}
	AUTO_FREE bool *has_caller = xcalloc(first + graph->module_count, sizeof *has_caller);
	vec_for_each(call, &search->calls)
		has_caller[call->callee] |= call->weight >= NO_EVIDENCE;
	for (size_t i = 0; i < stacks->nodes.count; i++) {
		const struct call_stack_node *node = &stacks->nodes.items[i];
		if (numbers[i] == NO_INDEX || !node->events || has_caller[numbers[i]] ||
		    !has_caller[first + node->at.module] ||
		    !module_is_library(graph->modules[node->at.module].module))
			continue;
		has_caller[numbers[i]] = true;
		vec_push(&search->calls, (struct seen_call){numbers[i], first + node->at.module,
							    node->at, NO_EVIDENCE, true});
	}
}

static double factor_of(const void *neighbours, uint32_t group, uint32_t caller)
{
	return sample_neighbours_factor(neighbours, group, caller / 2);
}

void lost_callers_estimate(struct call_graph *graph, const struct repaired_stacks *repaired,
			   struct call_stacks *ret)
{
	const struct call_stacks *stacks = repaired->stacks;
	struct caller_search search = {.graph = graph};
	AUTO_FREE uint32_t *numbers = xcalloc(stacks->nodes.count, sizeof *numbers);
	for (size_t i = 0; i < stacks->nodes.count; i++) {
		const struct call_stack_node *node = &stacks->nodes.items[i];
		uint32_t index =
			node->parent == NO_INDEX ? call_graph_index(graph, node->at) : NO_INDEX;
		bool is_odd = index != NO_INDEX && repaired->source == CALLERS_FRAME_POINTERS &&
			      call_graph_frame_pointer(graph, node->at) == FRAME_POINTER_INHERITED;
		numbers[i] = index == NO_INDEX ? NO_INDEX : 2 * index + is_odd;
		if (is_odd)
			map_put(&search.odd_roots, index, 1);
	}
	add_stacks(&search, stacks);
	for (size_t done = 0, wrappers = 0; done < search.functions.count; wrappers++)
		for (size_t end = search.functions.count; done < end; done++)
			add_exits(&search, search.functions.items[done], wrappers < MOST_WRAPPERS);
	add_library_pointers(&search, stacks, numbers);

	CLEANUP(sample_neighbours_free) struct sample_neighbours neighbours = {0};
	struct event_groups groups = {.factor = factor_of, .context = &neighbours};
	sample_neighbours_find(graph, repaired, &neighbours, &groups);
	call_stacks_estimate(stacks, numbers, &search.calls, &groups, ret);
	vec_free(&groups.portions);
	map_free(&search.odd_roots);
	map_free(&search.callbacks);
	vec_free(&search.calls);
	vec_free(&search.functions);
}
