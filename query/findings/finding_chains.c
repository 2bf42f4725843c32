/* The chains that a finding's change went through. */
#include "query/findings/finding_chains.h"

#include "query/compare/row_sides.h"
#include "query/findings/groups.h"
#include "query/findings/sums.h"

/* A chain is listed if it has this much of the finding's growth. */
#define LISTED_SHARE 0.1

enum { MOST_CHAINS = 5 };

/* Its samples' entry, for each source function that has samples of its own. */
static void map_entries(const struct function_costs *costs, struct map *entries)
{
	vec_for_each(charge, &costs->tree->charges) {
		uint32_t function = costs->tree->nodes.items[charge->node].at.function;
		uint32_t own = map_get(&costs->of_function, function);
		map_put(entries, function, own == NO_INDEX ? costs->of_node[charge->node] : own);
	}
}

static void add_chain(struct finding *finding, struct finding_chain chain, struct arena *arena)
{
	if (!finding || chain.verdict.growth / finding->growth.value < LISTED_SHARE ||
	    finding->chain_count == MOST_CHAINS ||
	    (finding->chain_count && finding->chains[finding->chain_count - 1].row == chain.row))
		return;
	struct finding_chain *chains =
		ARENA_NEW(arena, struct finding_chain, finding->chain_count + 1);
	for (size_t i = 0; i < finding->chain_count; i++)
		chains[i] = finding->chains[i];
	chains[finding->chain_count++] = chain;
	finding->chains = chains;
}

void findings_add_chains(const struct function_costs *costs, struct finding *const *of_group,
			 struct arena *arena)
{
	struct own_tree *tree = costs->tree;
	const struct view *const *views = tree->pair->views;
	if (!views[SIDE_OLD]->chain_count || !views[SIDE_NEW]->chain_count)
		return;
	struct row_sides rows = row_sides_of(tree->pair, SUBJECT_CHAINS, &tree->arena);
	verdicts_judge(&rows.table, 1);
	CLEANUP(sums_free) struct sums sizes = {0};
	for (uint32_t row = 0; row < rows.table.count; row++)
		if (rows.table.verdicts[row].significant)
			sums_add(&sizes, row, row, fabs(rows.table.verdicts[row].growth));
	sums_sort(&sizes);
	CLEANUP(map_free) struct map entries = {0};
	map_entries(costs, &entries);
	vec_for_each(size, &sizes.list) {
		uint32_t row = size->example;
		enum side side = rows.members[SIDE_NEW][row].count ? SIDE_NEW : SIDE_OLD;
		const struct view_chain *chain =
			&views[side]->chains[rows.members[side][row].indices[0]];
		for (size_t i = 0; i < 2 * (size_t)chain->paths->block_count; i++) {
			struct site site = site_in_own_code(
				&tree->ownership, site_of_path(views[side], chain->paths, i));
			if (!site.module)
				continue;
			uint32_t entry =
				map_get(&entries, source_map_locate(tree->map, side, site.module,
								    site.function, site.frame)
							  .function);
			if (entry != NO_INDEX)
				add_chain(of_group[group_of(costs, entry)->leader],
					  (struct finding_chain){chain->id, row,
								 rows.table.verdicts[row]},
					  arena);
		}
	}
}
