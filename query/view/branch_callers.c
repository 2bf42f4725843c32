/*
 * In the history of a sample, a call with no return after it is still under way. Further out,
 * callers are estimated from how often each call was taken.
 */
#include "query/view/branch_callers.h"

#include <assert.h>
#include <string.h>

#include "model/invariants.h"
#include "model/symbol.h"

/* Numbers the run's functions, module by module. */
struct function_numbers {
	const struct run *run;
	uint32_t *first;	       /* for each module, and one more */
	const struct location *starts; /* by number */
};

struct run_function {
	const struct function *function; /* or NULL */
	uint32_t number;		 /* NO_INDEX then */
};

static struct run_function function_at(const struct function_numbers *numbers, struct location at)
{
	const struct module *module = &numbers->run->modules[at.module];
	const struct function *function = module_function_at(module, at.address);
	return (struct run_function){function,
				     function ? numbers->first[at.module] +
							(uint32_t)(function - module->functions)
					      : NO_INDEX};
}

/* What a taken branch does to the call stack. */
enum stack_effect { EFFECT_NONE, EFFECT_CALL, EFFECT_TAIL_CALL, EFFECT_PASS, EFFECT_RETURN };

static enum stack_effect effect_of(enum branch_kind kind, const struct function *from,
				   const struct function *to, uint64_t target)
{
	switch (kind) {
	case BRANCH_CALL:
	case BRANCH_INDIRECT_CALL:
	case BRANCH_SYSCALL:
	case BRANCH_INTERRUPT:
		return EFFECT_CALL;
	case BRANCH_RETURN:
	case BRANCH_SYSRET:
	case BRANCH_INTERRUPT_RETURN:
		return EFFECT_RETURN;
	default:
		break;
	}
	if (!from || !to || from == to)
		return EFFECT_NONE;
	if (from->is_plt || symbol_owner_length(to->symbol))
		return EFFECT_PASS;
	if (target == to->address)
		return EFFECT_TAIL_CALL;
	return symbol_owner_length(from->symbol) ? EFFECT_NONE : EFFECT_PASS;
}

static void see_branch(const struct function_numbers *numbers, const struct taken_branch *branch,
		       seen_call_vec *calls)
{
	if (branch->kind == BRANCH_RETURN || branch->kind == BRANCH_INTERRUPT || !branch->count)
		return;
	struct run_function from = function_at(numbers, branch->from);
	struct run_function to = function_at(numbers, branch->to);
	enum stack_effect effect =
		effect_of(branch->kind, from.function, to.function, branch->to.address);
	if (to.function && effect != EFFECT_NONE && effect != EFFECT_RETURN)
		vec_push(calls, (struct seen_call){to.number, from.number, branch->from,
						   (double)branch->count, effect == EFFECT_PASS});
}

static uint64_t direct_target(const struct function_numbers *numbers, struct location at)
{
	const struct function *function = function_at(numbers, at).function;
	size_t block = function ? function_block_index(function, at.address) : 0;
	return function && block < function->block_count ? function->blocks[block].target : 0;
}

/* Format 1 has no table of branches. The code has the direct targets, and chains many others. */
static void see_ranges(const struct function_numbers *numbers, const struct event_profile *event,
		       seen_call_vec *calls)
{
	AUTO_FREE bool *is_direct = xcalloc(event->range_count, sizeof *is_direct);
	for (size_t i = 0; i < event->range_count; i++) {
		const struct range *range = &event->ranges[i];
		struct location from = {range->start.module, range->end};
		struct location to = {from.module, direct_target(numbers, from)};
		is_direct[i] = to.address;
		if (is_direct[i])
			see_branch(numbers,
				   &(struct taken_branch){from, to, range->kind, range->count, 0},
				   calls);
	}
	for (const struct chain *chain = event->chains; chain < event->chains + event->chain_count;
	     chain++) {
		for (uint32_t step = 1; step < chain->range_count; step++) {
			const struct range *range = &event->ranges[chain->ranges[step - 1]];
			struct taken_branch branch = {{range->start.module, range->end},
						      event->ranges[chain->ranges[step]].start,
						      range->kind,
						      chain->count,
						      0};
			if (!is_direct[chain->ranges[step - 1]])
				see_branch(numbers, &branch, calls);
		}
	}
}

/* The same for a function and for its stubs, whose names end in "@plt". */
static uint64_t name_key(const char *symbol)
{
	return hash_bytes(symbol, strcspn(symbol, "@"));
}

static void see_blocks(const struct function_numbers *numbers, const struct map *by_name,
		       uint32_t number, seen_call_vec *calls)
{
	struct location start = numbers->starts[number];
	const struct function *function = function_at(numbers, start).function;
	for (size_t i = 0; function && !function->is_plt && i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		if (!block->callee)
			continue;
		struct taken_branch branch = {{start.module, start.address + block->last},
					      {start.module, block->target},
					      block->kind,
					      .count = 1};
		uint32_t linked = strchr(block->callee, '@')
					  ? map_get(by_name, name_key(block->callee))
					  : NO_INDEX;
		if (linked != NO_INDEX)
			branch.to = numbers->starts[linked];
		see_branch(numbers, &branch, calls);
	}
}

/* For a function that was called too seldom to be seen: the one function whose code calls it. */
static void see_code(const struct function_numbers *numbers, seen_call_vec *calls)
{
	const uint32_t unseen = 0, several = NO_INDEX;
	uint32_t count = numbers->first[numbers->run->module_count];
	CLEANUP(map_free) struct map by_name = {0};
	for (uint32_t i = 0; i < count; i++) {
		const struct function *function = function_at(numbers, numbers->starts[i]).function;
		if (function && function->symbol && !function->is_plt)
			map_put(&by_name, name_key(function->symbol), i);
	}
	AUTO_FREE seen_call_vec possible = {0};
	for (uint32_t i = 0; i < count; i++)
		see_blocks(numbers, &by_name, i, &possible);

	AUTO_FREE uint32_t *callers = xcalloc(count, sizeof *callers);
	vec_for_each(call, calls)
		if (call->caller != call->callee)
			callers[call->callee] = several;
	vec_for_each(call, &possible) {
		uint32_t *caller = &callers[call->callee];
		if (call->caller == call->callee)
			continue;
		*caller = *caller == unseen || *caller == call->caller + 1 ? call->caller + 1
									   : several;
	}
	vec_for_each(call, &possible)
		if (callers[call->callee] != several)
			vec_push(calls, *call);
}

/* What a history has shown, from its sample back to one of its nodes. */
struct history_state {
	uint32_t open;	  /* the latest node that is a call under way, or else the root */
	uint32_t inner;	  /* in such a node: the one before it, or NO_INDEX in the root */
	uint32_t returns; /* whose calls have not been met */
	bool broken;
	uint64_t events; /* of the samples whose histories end here */
};

static void follow_branch(const struct function_numbers *numbers, const struct history_node *nodes,
			  uint32_t index, struct history_state *state)
{
	const struct history_node *node = &nodes[index];
	const struct function *to = function_at(numbers, node->to).function;
	enum stack_effect effect = effect_of(node->kind, function_at(numbers, node->from).function,
					     to, node->to.address);
	/* A sample that skidded out of its function, or a gap in the stack. */
	state->broken |= to != function_at(numbers, nodes[node->parent].from).function;
	if (state->broken)
		return;
	if (effect == EFFECT_RETURN) {
		state->returns++;
	} else if (state->returns) {
		state->returns -= effect == EFFECT_CALL;
	} else if (effect == EFFECT_CALL || effect == EFFECT_TAIL_CALL) {
		state->inner = state->open;
		state->open = index;
	}
}

static void add_open_calls(const struct function_numbers *numbers,
			   const struct event_profile *event, struct call_stacks *stacks)
{
	const struct history_node *nodes = event->history;
	AUTO_FREE struct history_state *states = xcalloc(event->history_count, sizeof *states);
	AUTO_FREE uint64_t *explained = xcalloc(event->spot_count, sizeof *explained);
	for (uint32_t i = 0; i < event->history_count; i++) {
		states[i] = (struct history_state){.open = i, .inner = NO_INDEX};
		if (nodes[i].parent == NO_INDEX) {
			states[i].events = nodes[i].events;
			continue;
		}
		states[i] = states[nodes[i].parent];
		follow_branch(numbers, nodes, i, &states[i]);
		states[i].events = MIN(nodes[i].events, states[i].events);
		states[nodes[i].parent].events -= states[i].events;
	}
	size_t spot = 0;
	for (uint32_t i = 0; i < event->history_count; i++) {
		if (nodes[i].parent == NO_INDEX)
			spot = lower_bound(event->spots, event->spot_count, sizeof *event->spots,
					   &(struct spot){.at = nodes[i].from}, spot_order);
		if (!states[i].events || spot == event->spot_count)
			continue;
		uint32_t node = NO_INDEX;
		for (uint32_t open = states[i].open; open != NO_INDEX; open = states[open].inner)
			node = call_stacks_add(
				stacks, (struct call_stack_node){node, .at = nodes[open].from});
		assert(node < stacks->nodes.count && stacks->nodes.items);
		uint64_t events =
			MIN(states[i].events, event->spots[spot].events - explained[spot]);
		stacks->nodes.items[node].events += events;
		explained[spot] += events;
	}
	for (size_t i = 0; i < event->spot_count; i++)
		call_stacks_add(stacks, (struct call_stack_node){NO_INDEX, .at = event->spots[i].at,
								 .events = event->spots[i].events -
									   explained[i]});
}

void branch_callers_find(const struct run *run, const struct event_profile *event,
			 struct call_stacks *ret)
{
	AUTO_FREE uint32_t *first = xcalloc(run->module_count + 1, sizeof *first);
	for (size_t m = 0; m < run->module_count; m++)
		first[m + 1] = first[m] + (uint32_t)run->modules[m].function_count;
	AUTO_FREE struct location *starts = xcalloc(first[run->module_count], sizeof *starts);
	for (uint32_t m = 0; m < run->module_count; m++)
		for (size_t f = 0; f < run->modules[m].function_count; f++)
			starts[first[m] + f] =
				(struct location){m, run->modules[m].functions[f].address};
	struct function_numbers numbers = {run, first, starts};

	AUTO_FREE seen_call_vec calls = {0};
	for (size_t i = 0; i < event->taken_branch_count; i++)
		see_branch(&numbers, &event->taken_branches[i], &calls);
	if (!event->taken_branch_count)
		see_ranges(&numbers, event, &calls);
	see_code(&numbers, &calls);

	CLEANUP(call_stacks_free) struct call_stacks open = {0};
	add_open_calls(&numbers, event, &open);
	AUTO_FREE uint32_t *functions = xcalloc(open.nodes.count, sizeof *functions);
	for (size_t i = 0; i < open.nodes.count; i++)
		functions[i] = function_at(&numbers, open.nodes.items[i].at).number;
	call_stacks_estimate(&open, functions, &calls, NULL, ret);
}
