/* The cost of each source function in two runs, and the groups in which they are judged. */
#include "query/findings/function_costs.h"

enum { IN_BOTH = 1 << SIDE_OLD | 1 << SIDE_NEW };

/* For each node, the one whose function it counts with. The caller frees the result. */
static uint32_t *find_payers(const struct own_tree *tree)
{
	CLEANUP(map_free) struct map runs = {0};
	vec_for_each(node, &tree->nodes)
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			if (node->sites[side].module)
				map_claim(&runs, node->at.function, 0)->value |= 1U << side;
	uint32_t *payers = xcalloc(tree->nodes.count, sizeof *payers);
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct own_node *node = &tree->nodes.items[i];
		bool shared = map_get(&runs, node->at.function) == IN_BOTH;
		payers[i] = shared || node->parent == NO_INDEX ? i : payers[node->parent];
	}
	return payers;
}

static uint32_t entry_for(struct function_costs *costs, const struct own_node *payer)
{
	/* A module's code without symbols has the same number as its runtime. */
	uint64_t key = (uint64_t)payer->is_runtime << 32 | payer->at.function;
	uint32_t index = map_get_or_put(&costs->of_function, key, (uint32_t)costs->list.count);
	if (index >= costs->list.count)
		vec_push(&costs->list,
			 (struct function_cost){
				 .function = payer->at.function,
				 .is_runtime = payer->is_runtime,
				 .edited = source_map_function(costs->tree->map, payer->at.function)
						   ->edited,
				 .leader = index,
				 .next = NO_INDEX,
			 });
	return index;
}

void function_costs_init(struct own_tree *tree, struct function_costs *ret)
{
	*ret = (struct function_costs){
		.tree = tree,
		.of_node = xcalloc(tree->nodes.count, sizeof *ret->of_node),
	};
	AUTO_FREE uint32_t *payers = find_payers(tree);
	for (uint32_t i = 0; i < tree->charges.count; i++) {
		const struct charge *charge = &tree->charges.items[i];
		uint32_t index = entry_for(ret, &tree->nodes.items[payers[charge->node]]);
		ret->of_node[charge->node] = index;
		vec_push(&ret->list.items[index].charges, i);
		ret->list.items[index].costs[charge->side] += charge->cost;
	}
	groups_judge(ret);
	vec_for_each(function, &ret->list) {
		function->verdict = function->group_verdict;
		function->growth = function->verdict.growth;
		function->variance = function->verdict.error * function->verdict.error;
	}
}

void function_costs_free(struct function_costs *costs)
{
	vec_for_each(function, &costs->list)
		vec_free(&function->charges);
	vec_free(&costs->list);
	free(costs->of_node);
	map_free(&costs->of_function);
}

void groups_join(struct function_costs *costs, uint32_t one, uint32_t other)
{
	struct function_cost *kept = group_of(costs, one), *joined = group_of(costs, other);
	if (kept == joined)
		return;
	kept->growth += joined->growth;
	kept->variance += joined->variance;
	uint32_t first = joined->leader;
	struct function_cost *last = joined;
	group_for_each(member, costs, joined)
	{
		member->leader = kept->leader;
		last = member;
	}
	last->next = kept->next;
	kept->next = first;
}

static struct verdict_input group_input(const struct function_costs *costs,
					const struct function_cost *leader, struct arena *arena)
{
	const struct view *const *views = costs->tree->pair->views;
	struct amount *amounts = ARENA_NEW(arena, struct amount, SIDE_COUNT);
	struct repeat *repeats[SIDE_COUNT];
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		repeats[side] = ARENA_NEW(arena, struct repeat, views[side]->recording_count);
		amounts[side].repeats = repeats[side];
	}
	bool edited = false;
	group_for_each(member, costs, leader)
	{
		edited |= member->edited || member->suspect_count;
		vec_for_each(index, &member->charges) {
			const struct charge *charge = &costs->tree->charges.items[*index];
			for (size_t i = 0; i < views[charge->side]->recording_count; i++) {
				repeats[charge->side][i].events += charge->sampled->own[i];
				amounts[charge->side].events += charge->sampled->own[i];
			}
		}
	}
	return (struct verdict_input){&amounts[SIDE_OLD], &amounts[SIDE_NEW], .edited = edited};
}

void groups_judge(struct function_costs *costs)
{
	CLEANUP(arena_free) struct arena arena = {0};
	AUTO_FREE VEC(struct verdict_input) rows = {0};
	for (uint32_t i = 0; i < costs->list.count; i++)
		if (costs->list.items[i].leader == i)
			vec_push(&rows, group_input(costs, &costs->list.items[i], &arena));
	struct verdict_table table =
		run_pair_table(costs->tree->pair, rows.items, rows.count, &arena);
	verdicts_judge(&table, 1);
	for (uint32_t i = 0, row = 0; i < costs->list.count; i++)
		if (costs->list.items[i].leader == i)
			costs->list.items[i].group_verdict = table.verdicts[row++];
}
