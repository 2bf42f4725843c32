/* Builds a tree of call stacks, and estimates the callers of those that are cut short. */
#include "model/call_stacks.h"

#include <math.h>

#include "base/hash.h"
#include "base/sort.h"

enum { MOST_ESTIMATED_CALLS = 24 };

uint32_t call_stacks_add(struct call_stacks *stacks, struct call_stack_node node)
{
	uint64_t key = (uint64_t)node.parent << 32 | node.at.module << 2 |
		       (uint32_t)node.estimated << 1 | node.line_unknown;
	uint32_t index = map_get_or_put(&stacks->index, hash_mix(hash_mix(0, key), node.at.address),
					(uint32_t)stacks->nodes.count);
	if (index == stacks->nodes.count)
		vec_push(&stacks->nodes, node);
	else
		stacks->nodes.items[index].events += node.events;
	return index;
}

void call_stacks_free(struct call_stacks *stacks)
{
	vec_free(&stacks->nodes);
	map_free(&stacks->index);
}

/* A call on a way outward from a function. */
struct outward_step {
	const struct seen_call *call;
	uint32_t inner; /* the step before, or NO_INDEX */
};

/* One way in which a function was reached. */
struct calling_context {
	uint32_t outermost; /* a step, or NO_INDEX */
	uint32_t node;	    /* of its innermost call in the result; NO_INDEX until that is made */
	double up_to;	    /* its events, with those of the function's contexts before it */
};

/* Where a node was last copied to. */
struct node_copy {
	uint32_t context, node; /* the first counts from 1 */
};

struct estimate {
	const struct call_stack_node *nodes;
	struct node_copy *copies;
	const seen_call_vec *calls;
	struct call_stacks *result;
	uint64_t piece;
	double phase;
	VEC(struct outward_step) steps;
	VEC(struct calling_context) contexts;
};

/*
 * Events are divided in equal pieces, at even distances along the weights. Where the first lies
 * moves by the golden ratio from one division to the next, so light weights get their turns too.
 */
struct piece_division {
	uint64_t events, pieces, given_pieces, given_events;
	double phase;
};

static struct piece_division division_begin(struct estimate *estimate, uint64_t events)
{
	estimate->phase = fmod(estimate->phase + 0.6180339887498949, 1);
	return (struct piece_division){events, (events - 1) / estimate->piece + 1,
				       .phase = estimate->phase};
}

/* The events of the pieces that are left before `fraction` of all the weight. */
static uint64_t division_take(struct piece_division *division, double fraction)
{
	uint64_t pieces = (uint64_t)(fraction * (double)division->pieces + division->phase);
	uint64_t before = division->given_events;
	division->given_pieces = MAX(division->given_pieces, MIN(pieces, division->pieces));
	division->given_events =
		division->given_pieces == division->pieces
			? division->events
			: division->events / division->pieces * division->given_pieces +
				  division->events % division->pieces * division->given_pieces /
					  division->pieces;
	return division->given_events - before;
}

static bool is_on_the_way(const struct estimate *estimate, uint32_t step, uint32_t function)
{
	for (; step != NO_INDEX; step = estimate->steps.items[step].inner)
		if (estimate->steps.items[step].call->callee == function)
			return true;
	return false;
}

/* How deep a recursion went cannot be told, so it is left out. */
static double weight_from(const struct estimate *estimate, uint32_t step,
			  const struct seen_call *call)
{
	return call->caller == call->callee || is_on_the_way(estimate, step, call->caller)
		       ? 0
		       : call->weight;
}

static int compare_callees(const void *left, const void *right)
{
	return COMPARE(((const struct seen_call *)left)->callee,
		       ((const struct seen_call *)right)->callee);
}

static int compare_calls(const void *a, const void *b)
{
	const struct seen_call *left = a, *right = b;
	int order = compare_callees(left, right);
	order = order ? order : location_compare(&left->at, &right->at);
	return order ? order : COMPARE(left->weight, right->weight);
}

static void add_contexts(struct estimate *estimate, uint32_t function, uint64_t events,
			 uint32_t step, unsigned depth)
{
	const struct seen_call *calls = estimate->calls->items;
	size_t count = depth < MOST_ESTIMATED_CALLS ? estimate->calls->count : 0;
	size_t first = lower_bound(calls, count, sizeof *calls,
				   &(struct seen_call){.callee = function}, compare_callees);
	size_t end = first;
	double total = 0, passed = 0;
	for (; end < count && calls[end].callee == function; end++)
		total += weight_from(estimate, step, &calls[end]);
	if (total == 0) {
		vec_push(&estimate->contexts,
			 (struct calling_context){step, NO_INDEX, (double)events});
		return;
	}
	struct piece_division division = division_begin(estimate, events);
	for (size_t i = first; i < end; i++) {
		passed += weight_from(estimate, step, &calls[i]);
		uint64_t part = division_take(&division, passed / total);
		if (!part)
			continue;
		vec_push(&estimate->steps, (struct outward_step){&calls[i], step});
		add_contexts(estimate, calls[i].caller, part, (uint32_t)estimate->steps.count - 1,
			     depth + 1);
	}
}

static uint32_t context_node(struct estimate *estimate, struct calling_context *context)
{
	uint32_t step = context->node == NO_INDEX ? context->outermost : NO_INDEX;
	for (; step != NO_INDEX; step = estimate->steps.items[step].inner) {
		const struct seen_call *call = estimate->steps.items[step].call;
		if (!call->passes_through)
			context->node = call_stacks_add(
				estimate->result,
				(struct call_stack_node){.parent = context->node,
							 .estimated = context->node != NO_INDEX,
							 .at = call->at});
	}
	return context->node;
}

/* The copy of a node, with its callers, under one of the contexts. */
static uint32_t copy_node(struct estimate *estimate, uint32_t index, uint32_t context)
{
	struct node_copy *copy = &estimate->copies[index];
	if (copy->context == context + 1)
		return copy->node;
	struct call_stack_node node = estimate->nodes[index];
	if (node.parent == NO_INDEX) {
		node.parent = context_node(estimate, &estimate->contexts.items[context]);
		node.estimated = node.parent != NO_INDEX;
	} else {
		node.parent = copy_node(estimate, node.parent, context);
	}
	node.events = 0;
	*copy = (struct node_copy){context + 1, call_stacks_add(estimate->result, node)};
	return copy->node;
}

static int compare_contexts(const void *context, const void *events)
{
	return compare_double(&((const struct calling_context *)context)->up_to, events);
}

/* Divides a node's own events among the contexts from `first` on. */
static void divide_node(struct estimate *estimate, uint32_t index, size_t first)
{
	const struct calling_context *contexts = estimate->contexts.items + first;
	size_t count = estimate->contexts.count - first;
	double total = contexts[count - 1].up_to;
	struct piece_division division = division_begin(estimate, estimate->nodes[index].events);
	double start = total * (1 - division.phase) / (double)division.pieces;
	for (size_t i =
		     lower_bound(contexts, count - 1, sizeof *contexts, &start, compare_contexts);
	     division.given_events < division.events; i++) {
		uint64_t part = division_take(&division, contexts[i].up_to / total);
		if (!part)
			continue;
		uint32_t copy = copy_node(estimate, index, (uint32_t)(first + i));
		estimate->result->nodes.items[copy].events += part;
	}
}

/* `indices` are those of the nodes whose roots are in `function`. */
static void estimate_function(struct estimate *estimate, uint32_t function, const uint32_t *indices,
			      size_t count)
{
	uint64_t events = 0;
	for (size_t i = 0; i < count; i++)
		events += estimate->nodes[indices[i]].events;
	if (!events)
		return;
	size_t first = estimate->contexts.count;
	add_contexts(estimate, function, events, NO_INDEX, 0);
	for (size_t i = first + 1; i < estimate->contexts.count; i++)
		estimate->contexts.items[i].up_to += estimate->contexts.items[i - 1].up_to;
	for (size_t i = 0; i < count; i++)
		if (estimate->nodes[indices[i]].events)
			divide_node(estimate, indices[i], first);
	estimate->steps.count = 0;
}

void call_stacks_estimate(const struct call_stacks *stacks, const uint32_t *functions,
			  seen_call_vec *calls, struct call_stacks *ret)
{
	const struct call_stack_node *nodes = stacks->nodes.items;
	size_t count = stacks->nodes.count;
	AUTO_FREE uint64_t *root_functions = xcalloc(count, sizeof *root_functions);
	uint64_t events = 0;
	for (size_t i = 0; i < count; i++) {
		root_functions[i] = nodes[i].parent == NO_INDEX ? functions[i]
								: root_functions[nodes[i].parent];
		events += nodes[i].events;
	}
	AUTO_FREE uint32_t *order = order_by_keys(root_functions, count, NULL, NULL);
	AUTO_FREE struct node_copy *copies = xcalloc(count, sizeof *copies);
	vec_sort(calls, compare_calls);
	struct estimate estimate = {nodes, copies, calls, ret,
				    .piece = events / ESTIMATE_PIECES + 1};
	for (size_t start = 0, end = 1; start < count; start = end++) {
		while (end < count && root_functions[order[end]] == root_functions[order[start]])
			end++;
		estimate_function(&estimate, (uint32_t)root_functions[order[start]], order + start,
				  end - start);
	}
	vec_free(&estimate.steps);
	vec_free(&estimate.contexts);
}
