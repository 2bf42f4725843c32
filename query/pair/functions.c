/*
 * Rows of functions. Equal names in modules of equal names pair, as they do in perf, unless the
 * compiler has numbered them anew.
 */
#include "query/pair/matcher.h"

#include "base/hash.h"

static uint32_t module_index(const struct view *view, const struct view_function *function)
{
	return (uint32_t)(function->module - view->run->modules);
}

static uint64_t family_key(const char *dso, const char *symbol)
{
	return hash_mix(hash_text(dso),
			symbol ? hash_bytes(symbol, symbol_function_length(symbol)) + 1 : 0);
}

/* The family_key() of an old function's counterpart under the maps, or 0. */
static uint64_t counterpart_key(struct position_map *positions,
				const struct view_function *function)
{
	uint32_t module = module_index(positions->views[SIDE_OLD], function);
	const struct module_pair *pair = module_pairs_find(&positions->pairs, SIDE_OLD, module);
	if (!pair)
		return 0;
	const char *dso = pair->modules[SIDE_NEW]->name;
	if (pair->identical || !function->function)
		return pair->related ? family_key(dso, function->symbol) : 0;
	struct region region = region_of(positions, SIDE_OLD, module, function->function);
	if (region.compiled->partner == NO_INDEX)
		return 0;
	const char *symbol = region_partner(region).compiled->function->symbol;
	return symbol ? family_key(dso, symbol) : 0;
}

/*
 * A family that only the old run has may go by another name in the new, and so may any whose name
 * is numbered. `sides_of_group` has a bit for each side that a family is on.
 */
static void follow_renames(struct matcher *matcher, const struct map *group_of_family,
			   const uint8_t *sides_of_group)
{
	const struct view *view = matcher->positions->views[SIDE_OLD];
	CLEANUP(map_free) struct map renamed = {0};
	CLEANUP(map_free) struct map taken = {0};
	for (uint32_t i = 0; i < matcher->counts[SIDE_OLD]; i++) {
		const uint32_t group = matcher->items[SIDE_OLD][i].group;
		const bool numbered = name_is_numbered(view->functions[i].display);
		if ((!numbered && sides_of_group[group] != 1U << SIDE_OLD) ||
		    map_get(&renamed, group) != NO_INDEX)
			continue;
		uint32_t other = map_get(group_of_family,
					 counterpart_key(matcher->positions, &view->functions[i]));
		if (other != NO_INDEX && (numbered || sides_of_group[other] == 1U << SIDE_NEW) &&
		    map_add_key(&taken, other))
			map_put(&renamed, group, other);
	}
	/* A family whose name has gone to another has no counterpart. */
	for (uint32_t i = 0; i < matcher->counts[SIDE_OLD]; i++) {
		uint32_t *group = &matcher->items[SIDE_OLD][i].group;
		if (map_get(&renamed, *group) == NO_INDEX && map_get(&taken, *group) != NO_INDEX)
			map_put(&renamed, *group, matcher->group_count++);
		if (map_get(&renamed, *group) != NO_INDEX)
			*group = map_get(&renamed, *group);
	}
}

void match_functions(struct position_map *positions, struct matcher *ret)
{
	*ret = (struct matcher){.positions = positions};
	CLEANUP(map_free) struct map group_of_family = {0};

	AUTO_FREE uint8_t *sides_of_group =
		xcalloc(positions->views[SIDE_OLD]->function_count +
				positions->views[SIDE_NEW]->function_count,
			1);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct view *view = positions->views[side];
		ret->counts[side] = (uint32_t)view->function_count;
		ret->items[side] = ARENA_NEW(&ret->arena, struct item, view->function_count);
		for (size_t i = 0; i < view->function_count; i++) {
			const struct view_function *function = &view->functions[i];
			uint32_t group = map_get_or_put(&group_of_family,
							family_key(function->dso, function->symbol),
							ret->group_count);
			ret->group_count += group == ret->group_count;

			sides_of_group[group] |= (uint8_t)(1U << side);
			ret->items[side][i] =
				(struct item){.events = function->amount.events, .group = group};
		}
	}
	follow_renames(ret, &group_of_family, sides_of_group);
}
