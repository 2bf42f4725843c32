/* The cost of each source function in two runs. */
#include "query/findings/function_costs.h"

#include "query/findings/groups.h"

/* Edited lines are new code if they grew by so many times what they cost. */
#define NEW_CODE_RATIO 2
/* The part of their growth that their function must show. */
#define LEAST_AGREEMENT 0.3

enum { IN_BOTH = 1 << SIDE_OLD | 1 << SIDE_NEW };

/* What a node's samples count with. */
struct payer {
	uint32_t node;
	uint32_t edit; /* that has the call of a function which is new or gone; else NO_INDEX */
};

static bool is_new_or_gone(struct source_map *map, uint32_t function)
{
	const struct function_version *sides = source_map_function(map, function)->sides;
	return sides[SIDE_OLD].presence == PRESENCE_LACKED ||
	       sides[SIDE_NEW].presence == PRESENCE_LACKED;
}

/* One for each node. The caller frees the result. */
static struct payer *find_payers(const struct own_tree *tree, const struct edit_index *index)
{
	CLEANUP(map_free) struct map runs = {0};
	vec_for_each(node, &tree->nodes)
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			if (node->sites[side].module)
				map_claim(&runs, node->at.function, 0)->value |= 1U << side;
	struct payer *payers = xcalloc(tree->nodes.count, sizeof *payers);
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		const struct own_node *node = &tree->nodes.items[i];
		payers[i] = (struct payer){i, NO_INDEX};
		if (node->parent == NO_INDEX || map_get(&runs, node->at.function) == IN_BOTH)
			continue;
		payers[i] = payers[node->parent];
		if (payers[i].node == node->parent && is_new_or_gone(tree->map, node->at.function))
			payers[i].edit =
				map_get(&index->of_line, tree->nodes.items[node->parent].at.line);
	}
	return payers;
}

static uint32_t entry_for(struct function_costs *costs, struct payer payer)
{
	const struct own_node *node = &costs->tree->nodes.items[payer.node];
	/* A module's code without symbols has the same number as its runtime. */
	uint64_t part = payer.edit == NO_INDEX ? node->is_runtime : (uint64_t)payer.edit + 2;
	uint32_t index = map_get_or_put(&costs->of_function, part << 32 | node->at.function,
					(uint32_t)costs->list.count);
	if (index >= costs->list.count)
		vec_push(&costs->list,
			 (struct function_cost){
				 .function = node->at.function,
				 .is_runtime = node->is_runtime,
				 .edited = source_map_function(costs->tree->map, node->at.function)
						   ->edited,
				 .is_new_call = payer.edit != NO_INDEX,
				 .leader = index,
				 .next = NO_INDEX,
				 .last = index,
			 });
	return index;
}

static void add_charge(struct function_costs *costs, uint32_t entry, uint32_t index)
{
	const struct charge *charge = &costs->tree->charges.items[index];
	costs->of_node[charge->node] = entry;
	vec_push(&costs->list.items[entry].charges, index);
	costs->list.items[entry].costs[charge->side] += charge->cost;
}

static bool is_on_potent_edit(struct edit_index *index, const struct payer *payers, uint32_t charge)
{
	const struct own_tree *tree = index->tree;
	uint32_t line = tree->nodes.items[payers[tree->charges.items[charge].node].node].at.line;
	uint32_t edit = map_get(&index->of_line, line);
	return edit != NO_INDEX && edit_potency(index, &index->edits.items[edit]) >= 1;
}

/*
 * New code stands out even where its function is too noisy to, so it is judged apart. Samples also
 * move between lines when code is compiled anew, so the function must have changed the same way.
 */
static bool split_off_new_lines(struct function_costs *costs, struct edit_index *index,
				const struct payer *payers, uint32_t entry)
{
	struct function_cost whole = costs->list.items[entry];
	if (!whole.edited || whole.is_new_call || whole.verdict.significant ||
	    whole.verdict.kind == VERDICT_TOO_FEW)
		return false;
	double edited[SIDE_COUNT] = {0};
	vec_for_each(at, &whole.charges)
		if (is_on_potent_edit(index, payers, *at))
			edited[costs->tree->charges.items[*at].side] +=
				costs->tree->charges.items[*at].cost;
	double growth = edited[SIDE_NEW] - edited[SIDE_OLD];
	if (fabs(growth) <= NEW_CODE_RATIO * fmin(edited[SIDE_OLD], edited[SIDE_NEW]) ||
	    whole.growth / growth < LEAST_AGREEMENT)
		return false;
	uint32_t added = (uint32_t)costs->list.count;
	struct function_cost part = {.function = whole.function,
				     .edited = true,
				     .leader = added,
				     .next = NO_INDEX,
				     .last = added};
	vec_push(&costs->list, part);
	part.leader = part.last = entry;
	part.is_remainder = true;
	costs->list.items[entry] = part;
	vec_for_each(at, &whole.charges)
		add_charge(costs, is_on_potent_edit(index, payers, *at) ? added : entry, *at);
	vec_free(&whole.charges);
	return true;
}

void function_costs_init(struct own_tree *tree, struct edit_index *index,
			 struct function_costs *ret)
{
	*ret = (struct function_costs){
		.tree = tree,
		.of_node = xcalloc(tree->nodes.count, sizeof *ret->of_node),
	};
	AUTO_FREE struct payer *payers = find_payers(tree, index);
	for (uint32_t i = 0; i < tree->charges.count; i++)
		add_charge(ret, entry_for(ret, payers[tree->charges.items[i].node]), i);
	groups_start(ret);
	bool any_split = false;
	for (uint32_t i = 0, count = (uint32_t)ret->list.count; i < count; i++)
		any_split |= split_off_new_lines(ret, index, payers, i);
	if (any_split)
		groups_start(ret);
}

void function_costs_free(struct function_costs *costs)
{
	vec_for_each(function, &costs->list)
		vec_free(&function->charges);
	vec_free(&costs->list);
	free(costs->of_node);
	map_free(&costs->of_function);
}
