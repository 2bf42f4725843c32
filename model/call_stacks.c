/* Builds a tree of call stacks, and estimates the callers of those that are cut short. */
#include "model/call_stacks.h"

#include <assert.h>
#include <math.h>

#include "base/hash.h"
#include "base/multimap.h"
#include "base/sort.h"

enum {
	MOST_ESTIMATED_CALLS = 24,
	FEW_CALLS = 64, /* of one function: they are quicker to weigh caller by caller */
};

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

struct caller_estimate {
	const struct call_stack_node *nodes;
	struct node_copy *copies;
	const seen_call_vec *calls;
	double *up_to; /* each call's weight, with those of its callee's calls before it */
	/* For a callee with more than FEW_CALLS, where each caller's start and end, by both. */
	struct multimap bounds;
	const struct event_groups *groups;
	struct call_stacks *result;
	uint64_t piece;
	double phase;
	uint32_t group; /* of the events in hand, or NO_INDEX */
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

static struct piece_division division_begin(struct caller_estimate *estimate, uint64_t events)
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

/* The fraction of all the weight at which the next piece lies. */
static double division_next(const struct piece_division *division)
{
	return ((double)division->given_pieces + 1 - division->phase) / (double)division->pieces;
}

static unsigned times_on_the_way(const struct caller_estimate *estimate, uint32_t step,
				 uint32_t function)
{
	unsigned times = 0;
	for (; step != NO_INDEX; step = estimate->steps.items[step].inner)
		times += estimate->steps.items[step].call->callee == function;
	return times;
}

static bool has_group(const struct caller_estimate *estimate)
{
	return estimate->groups && estimate->group != NO_INDEX;
}

/* How deep a recursion went cannot be told, so a caller is taken again only `repeats` times. */
static double factor_from(const struct caller_estimate *estimate, uint32_t step,
			  const struct seen_call *call, unsigned repeats)
{
	const struct event_groups *groups = estimate->groups;
	if (call->caller == call->callee ||
	    times_on_the_way(estimate, step, call->caller) > repeats)
		return 0;
	return has_group(estimate) ? groups->factor(groups->context, estimate->group, call->caller)
				   : 1;
}

static uint64_t bounds_key(uint32_t callee, uint32_t caller)
{
	return (uint64_t)callee << 32 | caller;
}

/* The end of the calls from `first` on that have one factor. Without a group, most have 1. */
static size_t alike_end(const struct caller_estimate *estimate, uint32_t step, size_t first,
			size_t end)
{
	const struct seen_call *calls = estimate->calls->items;
	if (has_group(estimate) || end - first <= FEW_CALLS) {
		size_t next = first + 1;
		while (next < end && calls[next].caller == calls[first].caller)
			next++;
		return next;
	}
	uint32_t callee = calls[first].callee;
	for (uint32_t caller = callee;; step = estimate->steps.items[step].inner) {
		multimap_for_each(bound, &estimate->bounds, bounds_key(callee, caller))
			if (bound->value > first)
				end = MIN(end, bound->value);
		if (step == NO_INDEX)
			return end;
		caller = estimate->steps.items[step].call->callee;
	}
}

/* Of one function's calls from `first` to `last`. */
static double weight_between(const struct caller_estimate *estimate, size_t first, size_t last)
{
	return estimate->up_to[last] - estimate->up_to[first] +
	       estimate->calls->items[first].weight;
}

/* The first call from `from` to `last` at which those since `first` have the weight; or `last`. */
static size_t call_at(const struct caller_estimate *estimate, size_t first, size_t from,
		      size_t last, double weight)
{
	double up_to = estimate->up_to[first] - estimate->calls->items[first].weight + weight;
	return from + lower_bound(estimate->up_to + from, last - from, sizeof up_to, &up_to,
				  compare_double);
}

static double total_weight(const struct caller_estimate *estimate, uint32_t step, size_t first,
			   size_t end, unsigned repeats)
{
	double total = 0;
	for (size_t i = first, next; i < end; i = next) {
		next = alike_end(estimate, step, i, end);
		total += weight_between(estimate, i, next - 1) *
			 factor_from(estimate, step, &estimate->calls->items[i], repeats);
	}
	return total;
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

static size_t calls_end(const struct seen_call *calls, size_t first, size_t count, uint32_t callee)
{
	return first + lower_bound(calls + first, count - first, sizeof *calls,
				   &(struct seen_call){.callee = callee + 1}, compare_callees);
}

static void index_calls(struct caller_estimate *estimate)
{
	const struct seen_call *calls = estimate->calls->items;
	for (size_t first = 0, end; first < estimate->calls->count; first = end) {
		uint32_t callee = calls[first].callee;
		end = calls_end(calls, first, estimate->calls->count, callee);
		for (size_t i = first; i < end; i++) {
			estimate->up_to[i] =
				calls[i].weight + (i > first ? estimate->up_to[i - 1] : 0);
			if (end - first <= FEW_CALLS || i == first ||
			    calls[i].caller == calls[i - 1].caller)
				continue;
			multimap_add(&estimate->bounds, bounds_key(callee, calls[i - 1].caller),
				     (uint32_t)i);
			multimap_add(&estimate->bounds, bounds_key(callee, calls[i].caller),
				     (uint32_t)i);
		}
	}
}

/* `dead_end` is the step at which the way first had to repeat a caller, or NO_INDEX. */
static void add_contexts(struct caller_estimate *estimate, uint32_t function, uint64_t events,
			 uint32_t step, uint32_t dead_end, unsigned depth)
{
	const struct seen_call *calls = estimate->calls->items;
	size_t count = depth < MOST_ESTIMATED_CALLS ? estimate->calls->count : 0;
	size_t first = lower_bound(calls, count, sizeof *calls,
				   &(struct seen_call){.callee = function}, compare_callees);
	size_t end = first < count ? calls_end(calls, first, count, function) : first;
	double total = total_weight(estimate, step, first, end, 0), passed = 0;
	/* The way out of functions that call each other may lead through one of them again. */
	const unsigned repeats = total == 0;
	if (repeats)
		total = total_weight(estimate, step, first, end, repeats);
	if (total == 0) {
		bool leads_out = depth < MOST_ESTIMATED_CALLS && first == end;
		uint32_t outermost = leads_out || dead_end == NO_INDEX ? step : dead_end;
		vec_push(&estimate->contexts,
			 (struct calling_context){outermost, NO_INDEX, (double)events});
		return;
	}
	if (repeats && dead_end == NO_INDEX)
		dead_end = step;
	struct piece_division division = division_begin(estimate, events);
	for (size_t start = first, next; start < end && division.given_events < events;
	     start = next) {
		next = alike_end(estimate, step, start, end);
		double factor = factor_from(estimate, step, &calls[start], repeats);
		for (size_t i = start; factor > 0 && i < next; i++) {
			if (i + 1 < next)
				i = call_at(estimate, start, i, next - 1,
					    (division_next(&division) * total - passed) / factor);
			uint64_t part = division_take(
				&division,
				(passed + weight_between(estimate, start, i) * factor) / total);
			if (!part)
				continue;
			vec_push(&estimate->steps, (struct outward_step){&calls[i], step});
			add_contexts(estimate, calls[i].caller, part,
				     (uint32_t)estimate->steps.count - 1, dead_end, depth + 1);
		}
		passed += weight_between(estimate, start, next - 1) * factor;
	}
}

static uint32_t context_node(struct caller_estimate *estimate, struct calling_context *context)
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
static uint32_t copy_node(struct caller_estimate *estimate, uint32_t index, uint32_t context)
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

/* Divides a portion among the contexts from `first` on. */
static void divide_portion(struct caller_estimate *estimate, struct event_portion portion,
			   size_t first)
{
	const struct calling_context *contexts = estimate->contexts.items + first;
	size_t count = estimate->contexts.count - first;
	double total = contexts[count - 1].up_to;
	struct piece_division division = division_begin(estimate, portion.events);
	double start = total * division_next(&division);
	for (size_t i =
		     lower_bound(contexts, count - 1, sizeof *contexts, &start, compare_contexts);
	     division.given_events < division.events; i++) {
		uint64_t part = division_take(&division, contexts[i].up_to / total);
		if (!part)
			continue;
		uint32_t copy = copy_node(estimate, portion.node, (uint32_t)(first + i));
		estimate->result->nodes.items[copy].events += part;
	}
}

struct keyed_portion {
	uint64_t key; /* the function of its root, above its group */
	struct event_portion portion;
};

typedef VEC(struct keyed_portion) keyed_portion_vec;

/* The portions have one key. */
static void estimate_portions(struct caller_estimate *estimate,
			      const struct keyed_portion *portions, size_t count)
{
	uint64_t events = 0;
	for (size_t i = 0; i < count; i++)
		events += portions[i].portion.events;
	size_t first = estimate->contexts.count;
	estimate->group = portions->portion.group;
	estimate->steps.count = 0;
	add_contexts(estimate, (uint32_t)(portions->key >> 32), events, NO_INDEX, NO_INDEX, 0);
	assert(estimate->contexts.items && estimate->contexts.count > first);
	for (size_t i = first + 1; i < estimate->contexts.count; i++)
		estimate->contexts.items[i].up_to += estimate->contexts.items[i - 1].up_to;
	for (size_t i = 0; i < count; i++)
		divide_portion(estimate, portions[i].portion, first);
}

/* All the events, by key. Those that are in no group get NO_INDEX. */
static void list_portions(const struct call_stacks *stacks, const uint32_t *functions,
			  const struct event_groups *groups, keyed_portion_vec *all)
{
	const struct call_stack_node *nodes = stacks->nodes.items;
	AUTO_FREE struct keyed_portion *rest = xcalloc(stacks->nodes.count, sizeof *rest);
	for (uint32_t i = 0; i < stacks->nodes.count; i++)
		rest[i] = (struct keyed_portion){nodes[i].parent == NO_INDEX
							 ? (uint64_t)functions[i] << 32 | NO_INDEX
							 : rest[nodes[i].parent].key,
						 {i, NO_INDEX, nodes[i].events}};
	for (size_t i = 0; groups && i < groups->portions.count; i++) {
		struct event_portion portion = groups->portions.items[i];
		struct keyed_portion *whole = &rest[portion.node];
		assert(portion.events <= whole->portion.events);
		whole->portion.events -= portion.events;
		if (portion.events)
			vec_push(all, (struct keyed_portion){whole->key >> 32 << 32 | portion.group,
							     portion});
	}
	for (size_t i = 0; i < stacks->nodes.count; i++)
		if (rest[i].portion.events)
			vec_push(all, rest[i]);
	vec_sort_by_leading_key(all);
}

void call_stacks_estimate(const struct call_stacks *stacks, const uint32_t *functions,
			  seen_call_vec *calls, const struct event_groups *groups,
			  struct call_stacks *ret)
{
	AUTO_FREE keyed_portion_vec all = {0};
	list_portions(stacks, functions, groups, &all);
	uint64_t events = 0;
	vec_for_each(node, &stacks->nodes)
		events += node->events;
	AUTO_FREE struct node_copy *copies = xcalloc(stacks->nodes.count, sizeof *copies);
	vec_sort(calls, compare_calls);
	AUTO_FREE double *up_to = xcalloc(calls->count, sizeof *up_to);
	struct caller_estimate estimate = {stacks->nodes.items,
					   copies,
					   calls,
					   up_to,
					   .groups = groups,
					   .result = ret,
					   .piece = events / ESTIMATE_PIECES + 1};
	index_calls(&estimate);
	for (size_t start = 0, end = 1; start < all.count; start = end++) {
		while (end < all.count && all.items[end].key == all.items[start].key)
			end++;
		estimate_portions(&estimate, all.items + start, end - start);
	}
	multimap_free(&estimate.bounds);
	vec_free(&estimate.steps);
	vec_free(&estimate.contexts);
}
