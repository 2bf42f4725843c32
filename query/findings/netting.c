/* Groups the functions whose changes are one: cost that only moved, and changes with one cause. */
#include "query/findings/netting.h"

#include "query/findings/groups.h"
#include "query/findings/suspects.h"

/* The standard errors from which a change may be the other end of a move. */
#define CLEAR 1.5
#define SIGNIFICANT 3
/* A relation must bear on this much of a function's cost, or else of its change. */
#define LEAST_SHARE 0.25
#define MOST_OF_IT 0.7

/*
 * In one host, so many of the largest changes are tried with all others, and the rest with so many
 * that follow. Each of those is under 0.2% of the host's changes.
 */
enum { MOST_TRIED = 512 };

/* Two functions between which cost can move unnoticed. */
struct relation {
	uint32_t one, other;
	double size; /* the smaller of their changes */
};

struct netting {
	struct function_costs *costs;
	const struct own_tree *tree;
	const struct edit_index *index;
	VEC(struct relation) relations;
};

static uint64_t key_of(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static bool is_clear(const struct function_cost *group)
{
	return stands_out(group->growth, group->variance, CLEAR);
}

static void relate(struct netting *netting, uint32_t one, uint32_t other)
{
	if (one == NO_INDEX || other == NO_INDEX)
		return;
	const struct function_cost *list = netting->costs->list.items;
	if (list[one].growth * list[other].growth < 0)
		vec_push(&netting->relations,
			 (struct relation){one, other,
					   fmin(fabs(list[one].growth), fabs(list[other].growth))});
}

/* Edits of one function are one change to it. */
static bool have_two_causes(const struct edit_index *index, const struct function_cost *one,
			    const struct function_cost *other)
{
	uint32_t a = function_cause(one), b = function_cause(other);
	if (a == NO_INDEX || b == NO_INDEX || a == b)
		return false;
	uint32_t function = index->edits.items[a].function;
	return function == NO_INDEX || function != index->edits.items[b].function;
}

/* A call relates no two functions that each changed by an edit of its own, elsewhere. */
static void relate_by_call(struct netting *netting, uint32_t caller, uint32_t callee, uint32_t line)
{
	if (caller == NO_INDEX || callee == NO_INDEX)
		return;
	const struct function_cost *list = netting->costs->list.items;
	if (!have_two_causes(netting->index, &list[caller], &list[callee]) ||
	    (function_cause(&list[caller]) == map_get(&netting->index->of_line, line) &&
	     source_map_line_code_changed(netting->tree->map, line) != ANSWER_NO))
		relate(netting, caller, callee);
}

/* Relates the functions that had the same lines, before and after. */
static void relate_by_moved_lines(struct netting *netting)
{
	const struct own_tree *tree = netting->tree;
	const struct function_cost *list = netting->costs->list.items;
	CLEANUP(map_free) struct map earlier_node = {0};
	CLEANUP(sums_free) struct sums moved = {0};
	vec_for_each(charge, &tree->charges) {
		struct source_position at = tree->nodes.items[charge->node].at;
		if (charge->side == SIDE_OLD)
			map_put(&earlier_node, at.line, charge->node);
		uint32_t earlier = map_get(&earlier_node, at.line);
		if (earlier != NO_INDEX && tree->nodes.items[earlier].at.function != at.function)
			sums_add(&moved,
				 key_of(netting->costs->of_node[earlier],
					netting->costs->of_node[charge->node]),
				 0, charge->cost);
	}
	vec_for_each(move, &moved.list) {
		uint32_t from = (uint32_t)(move->key >> 32), to = (uint32_t)move->key;
		if (move->value >=
		    LEAST_SHARE * fmin(fabs(list[from].growth), fabs(list[to].growth)))
			relate(netting, from, to);
	}
}

struct direct_call {
	uint32_t caller, callee; /* entries */
	uint32_t line;
	bool in_run[SIDE_COUNT];
};

struct direct_calls {
	VEC(struct direct_call) list;
	struct map index;
};

static void list_direct_calls(const struct netting *netting, enum side side,
			      const struct view_function *caller, struct direct_calls *calls)
{
	struct source_map *map = netting->tree->map;
	const struct map *entries = &netting->costs->of_function;
	const struct function *code = caller->function;
	for (size_t i = 0; code && i < code->block_count; i++) {
		const struct code_block *block = &code->blocks[i];
		const struct function *callee =
			block->callee ? module_function_at(caller->module, block->target) : NULL;
		if (!callee || callee->is_plt)
			continue;
		const struct site from = {
			caller->module, code,
			.frame = function_site_at(code, code->address + block->last)};
		const struct site to = {caller->module, callee,
					.frame = function_site_at(callee, callee->address)};
		const struct direct_call call = {
			.caller = map_get(entries, host_function(map, side, from)),
			.callee = map_get(entries, host_function(map, side, to)),
			.line = source_map_locate(map, side, from.module, code, from.frame).line,
		};
		uint32_t at = map_get_or_put(&calls->index, key_of(call.caller, call.callee),
					     (uint32_t)calls->list.count);
		if (at >= calls->list.count)
			vec_push(&calls->list, call);
		calls->list.items[at].in_run[side] = true;
	}
}

/* Inlining, extracting and wrapping all show as a call that only one build has. */
static void relate_by_changed_calls(struct netting *netting)
{
	struct direct_calls calls = {0};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct view *view = netting->tree->pair->views[side];
		for (size_t i = 0; i < view->function_count; i++)
			list_direct_calls(netting, side, &view->functions[i], &calls);
	}
	vec_for_each(call, &calls.list)
		if (call->in_run[SIDE_OLD] != call->in_run[SIDE_NEW])
			relate_by_call(netting, call->caller, call->callee, call->line);
	vec_free(&calls.list);
	map_free(&calls.index);
}

/* An edited call can hand work from the caller to the callee, or back. */
static void relate_by_edited_calls(struct netting *netting)
{
	const struct own_tree *tree = netting->tree;
	const struct map *entries = &netting->costs->of_function;
	vec_for_each(node, &tree->nodes) {
		if (node->parent == NO_INDEX)
			continue;
		struct source_position call = tree->nodes.items[node->parent].at;
		if (map_get(&netting->index->of_line, call.line) != NO_INDEX)
			relate_by_call(netting, map_get(entries, call.function),
				       map_get(entries, node->at.function), call.line);
	}
	for (uint32_t i = 0; i < netting->costs->list.count; i++)
		if (netting->costs->list.items[i].is_new_call)
			relate(netting, map_get(entries, netting->costs->list.items[i].function),
			       i);
}

/*
 * Where no stack shows who called a library, its cost is divided by the calls that were seen. A new
 * caller then seems to take cost from the others, and they seem to gain when it goes.
 */
static void relate_by_estimates(struct netting *netting)
{
	const struct function_costs *costs = netting->costs;
	CLEANUP(sums_free) struct sums estimated = {0};
	vec_for_each(charge, &netting->tree->charges)
		if (charge->library &&
		    (charge->is_estimate || own_tree_callers(netting->tree) == CALLERS_BRANCHES))
			sums_add(&estimated, costs->of_node[charge->node], 0,
				 charge_growth(charge));
	sums_sort(&estimated);
	vec_for_each(sum, &estimated.list) {
		const struct function_cost *function = &costs->list.items[sum->key];
		const struct keyed_sum *opposite =
			&estimated.list.items[sum->value < 0 ? 0 : estimated.list.count - 1];
		if (function_cause(function) == NO_INDEX &&
		    sum->value / function->growth >= MOST_OF_IT &&
		    -opposite->value / sum->value >= MOST_OF_IT)
			relate(netting, (uint32_t)sum->key, (uint32_t)opposite->key);
	}
}

static int compare_relations(const void *left, const void *right)
{
	const struct relation *a = left, *b = right;
	if (a->size != b->size)
		return COMPARE(b->size, a->size);
	return COMPARE(key_of(a->one, a->other), key_of(b->one, b->other));
}

static void net(struct function_costs *costs, uint32_t one, uint32_t other)
{
	const struct function_cost *a = group_of(costs, one), *b = group_of(costs, other);
	if (a->growth * b->growth < 0 && is_clear(a) && is_clear(b))
		groups_join(costs, one, other);
}

/* A function's code within one compiled function. */
struct inlined_part {
	uint32_t host, entry;
	double costs[SIDE_COUNT];
	double growth; /* of the whole function */
};

typedef VEC(struct inlined_part) inlined_part_vec;

static int compare_parts(const void *left, const void *right)
{
	const struct inlined_part *a = left, *b = right;
	if (a->host != b->host)
		return COMPARE(a->host, b->host);
	int order = COMPARE(fabs(b->growth), fabs(a->growth));
	return order ? order : COMPARE(a->entry, b->entry);
}

static bool is_major(const struct inlined_part *part, const struct function_cost *whole)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		if (part->costs[side] > LEAST_SHARE * whole->costs[side])
			return true;
	return (part->costs[SIDE_NEW] - part->costs[SIDE_OLD]) * whole->growth >
	       whole->growth * whole->growth / 2;
}

/* By host, and then by the size of the functions' changes. */
static void list_major_parts(const struct function_costs *costs, inlined_part_vec *ret)
{
	CLEANUP(map_free) struct map index = {0};
	AUTO_FREE inlined_part_vec parts = {0};
	CLEANUP(sums_free)
	struct sums called = {0}; /* the growth in other modules, which was never inlined */
	vec_for_each(charge, &costs->tree->charges) {
		uint32_t entry = costs->of_node[charge->node];
		if (charge->library &&
		    charge->sampled->site.module !=
			    costs->tree->nodes.items[charge->node].sites[charge->side].module)
			sums_add(&called, entry, 0, charge_growth(charge));
		uint32_t at =
			map_get_or_put(&index, key_of(charge->host, entry), (uint32_t)parts.count);
		if (at >= parts.count)
			vec_push(&parts,
				 (struct inlined_part){charge->host, entry,
						       .growth = costs->list.items[entry].growth});
		parts.items[at].costs[charge->side] += charge->cost;
	}
	vec_for_each(part, &parts)
		if (is_major(part, &costs->list.items[part->entry]) &&
		    !(sums_get(&called, part->entry) / part->growth >= MOST_OF_IT))
			vec_push(ret, *part);
	vec_sort(ret, compare_parts);
}

/* Many changes too small to see may together be the other end of a clear one. */
static void net_with_the_unclear(struct function_costs *costs, const struct inlined_part *parts,
				 size_t count)
{
	AUTO_FREE VEC(uint32_t) unclear = {0};
	double growth = 0, variance = 0;
	for (size_t i = 0; i < count; i++) {
		const struct function_cost *function = &costs->list.items[parts[i].entry];
		if (is_clear(function) || function->leader != parts[i].entry ||
		    function->next != NO_INDEX)
			continue;
		vec_push(&unclear, parts[i].entry);
		growth += function->growth;
		variance += function->variance;
	}
	for (size_t i = 0; i < count && stands_out(growth, variance, CLEAR); i++) {
		const struct function_cost *group = group_of(costs, parts[i].entry);
		if (is_clear(group) && group->growth * growth < 0) {
			vec_for_each(entry, &unclear)
				groups_join(costs, parts[i].entry, *entry);
			return;
		}
	}
}

static void net_the_clear(struct function_costs *costs, const struct edit_index *index,
			  const struct inlined_part *parts, size_t count)
{
	const struct function_cost *functions = costs->list.items;
	for (size_t i = 0; i < count; i++) {
		size_t end = i < MOST_TRIED ? count : MIN(count, i + 1 + MOST_TRIED);
		for (size_t j = i + 1; j < end && is_clear(group_of(costs, parts[i].entry)); j++)
			if (!have_two_causes(index, &functions[parts[i].entry],
					     &functions[parts[j].entry]))
				net(costs, parts[i].entry, parts[j].entry);
	}
}

/* The compiler mixes the instructions of the functions that it inlines into one. */
static void net_within_hosts(struct function_costs *costs, const struct edit_index *index)
{
	AUTO_FREE inlined_part_vec list = {0};
	list_major_parts(costs, &list);
	const struct inlined_part *parts = list.items;
	for (size_t start = 0, end = 0; start < list.count; start = end) {
		while (end < list.count && parts[end].host == parts[start].host)
			end++;
		net_the_clear(costs, index, parts + start, end - start);
		net_with_the_unclear(costs, parts + start, end - start);
	}
}

static bool is_unnamed_in(const struct function_costs *costs, const struct function_cost *function,
			  enum side side)
{
	return side == (function->growth > 0 ? SIDE_NEW : SIDE_OLD) && !function->is_runtime &&
	       function->costs[!side] < LEAST_SHARE * function->costs[side] &&
	       !source_map_function(costs->tree->map, function->function)->sides[side].display;
}

/* Code that has no symbols in one run may be any function that only the other run has. */
static void net_unnamed_code(struct function_costs *costs, enum side side)
{
	AUTO_FREE VEC(uint32_t) unnamed = {0}, lacked = {0};
	for (uint32_t i = 0; i < costs->list.count; i++) {
		if (is_unnamed_in(costs, &costs->list.items[i], side))
			vec_push(&unnamed, i);
		else if (costs->list.items[i].costs[side] <= 0)
			vec_push(&lacked, i);
	}
	if (!unnamed.count || !lacked.count)
		return;
	vec_for_each(entry, &lacked)
		groups_join(costs, unnamed.items[0], *entry);
	vec_for_each(entry, &unnamed)
		groups_join(costs, unnamed.items[0], *entry);
}

void net_moved_cost(struct function_costs *costs, const struct edit_index *index)
{
	struct netting netting = {.costs = costs, .tree = costs->tree, .index = index};
	net_unnamed_code(costs, SIDE_OLD);
	net_unnamed_code(costs, SIDE_NEW);
	relate_by_moved_lines(&netting);
	relate_by_changed_calls(&netting);
	relate_by_edited_calls(&netting);
	relate_by_estimates(&netting);
	vec_sort(&netting.relations, compare_relations);
	vec_for_each(relation, &netting.relations)
		net(costs, relation->one, relation->other);
	vec_free(&netting.relations);
	net_within_hosts(costs, index);
}

/* The entry of the caller that most of a function's change went through, or NO_INDEX. */
static uint32_t main_caller(const struct function_costs *costs,
			    const struct function_cost *function)
{
	const struct own_node *nodes = costs->tree->nodes.items;
	CLEANUP(sums_free) struct sums callers = {0};
	vec_for_each(index, &function->charges) {
		const struct charge *charge = &costs->tree->charges.items[*index];
		uint32_t node = charge->node;
		while (node != NO_INDEX && nodes[node].at.function != function->function)
			node = nodes[node].parent;
		while (node != NO_INDEX && nodes[node].at.function == function->function)
			node = nodes[node].parent;
		if (node != NO_INDEX)
			sums_add(&callers, nodes[node].at.function, 0,
				 charge_growth(charge) / function->verdict.growth);
	}
	const struct keyed_sum *largest = sums_largest(&callers);
	return largest && largest->value >= MOST_OF_IT ? map_get(&costs->of_function, largest->key)
						       : NO_INDEX;
}

/* The entry that a function without a cause changed with: by its likeliest edit, or as its callee.
 */
static uint32_t changed_with(const struct function_costs *costs, const struct map *first_of_cause,
			     const struct function_cost *function)
{
	if (!function->verdict.significant || function->is_runtime)
		return NO_INDEX;
	uint32_t other = function->suspect_count ? map_get(first_of_cause, function->suspects->edit)
						 : NO_INDEX;
	if (other == NO_INDEX)
		other = main_caller(costs, function);
	if (other == NO_INDEX)
		return NO_INDEX;
	const struct function_cost *group = group_of(costs, other);
	return stands_out(group->growth, group->variance, SIGNIFICANT) &&
			       group->growth * function->verdict.growth > 0
		       ? other
		       : NO_INDEX;
}

void join_by_cause(struct function_costs *costs)
{
	CLEANUP(map_free) struct map first_of_cause = {0};
	const struct function_cost *list = costs->list.items;
	for (uint32_t i = 0; i < costs->list.count; i++)
		if (function_cause(&list[i]) != NO_INDEX)
			groups_join(costs,
				    map_get_or_put(&first_of_cause, function_cause(&list[i]), i),
				    i);
	for (uint32_t i = 0; i < costs->list.count; i++) {
		bool is_alone = list[i].leader == i && list[i].next == NO_INDEX;
		uint32_t other = is_alone && function_cause(&list[i]) == NO_INDEX
					 ? changed_with(costs, &first_of_cause, &list[i])
					 : NO_INDEX;
		if (other != NO_INDEX)
			groups_join(costs, other, i);
	}
}
