/* The groups in which functions' changes are judged. */
#include "query/findings/groups.h"

/* A change is no move if the rest of its group went the other way by less than this part of it. */
#define LEAST_MOVED 0.3
/* The part of a group's variance from which members may hide the change of others. */
#define LEAST_NOISE 0.25

/* A member names an earlier leader of its own. Each search shortens the way for the next. */
struct function_cost *group_of(const struct function_costs *costs, uint32_t index)
{
	struct function_cost *list = costs->list.items;
	while (list[index].leader != index) {
		list[index].leader = list[list[index].leader].leader;
		index = list[index].leader;
	}
	return &list[index];
}

void groups_join(struct function_costs *costs, uint32_t one, uint32_t other)
{
	struct function_cost *kept = group_of(costs, one), *joined = group_of(costs, other);
	if (kept == joined)
		return;
	kept->growth += joined->growth;
	kept->variance += joined->variance;
	costs->list.items[joined->last].next = kept->next;
	if (kept->next == NO_INDEX)
		kept->last = joined->last;
	kept->next = joined->leader;
	joined->leader = kept->leader;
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
		edited |= member->edited || function_cause(member) != NO_INDEX;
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

static void judge_as_grouped(struct function_costs *costs)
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

static void make_own_group(struct function_costs *costs, uint32_t index)
{
	struct function_cost *function = &costs->list.items[index];
	function->leader = function->last = index;
	function->next = NO_INDEX;
	function->growth = function->verdict.growth;
	function->variance = function->verdict.error * function->verdict.error;
}

void groups_start(struct function_costs *costs)
{
	judge_as_grouped(costs);
	for (uint32_t i = 0; i < costs->list.count; i++) {
		costs->list.items[i].verdict = costs->list.items[i].group_verdict;
		make_own_group(costs, i);
	}
}

/* Whether some members changed significantly, and only the noise of the others keeps that back. */
static bool hides_a_change(const struct function_costs *costs, const struct function_cost *leader)
{
	const struct verdict *whole = &leader->group_verdict;
	double change = 0, variance = 0, gains = 0, losses = 0;
	if (whole->events_differ || leader->next == NO_INDEX)
		return false;
	group_for_each(member, costs, leader)
	{
		gains += fmax(member->verdict.growth, 0);
		losses += fmax(-member->verdict.growth, 0);
		if (member->verdict.events_differ) {
			change += member->verdict.growth;
			variance += member->verdict.error * member->verdict.error;
		}
	}
	return (change > 0 ? losses : gains) < LEAST_MOVED * fabs(change) &&
	       variance < (1 - LEAST_NOISE) * whole->error * whole->error;
}

/* Makes one group of the members that are significant alone, and one of the others. */
static void split_by_significance(struct function_costs *costs, uint32_t leader)
{
	uint32_t leaders[2] = {NO_INDEX, NO_INDEX};
	for (uint32_t member = leader, next; member != NO_INDEX; member = next) {
		uint32_t *joined = &leaders[costs->list.items[member].verdict.events_differ];
		next = costs->list.items[member].next;
		make_own_group(costs, member);
		if (*joined == NO_INDEX)
			*joined = member;
		groups_join(costs, *joined, member);
	}
}

void groups_judge(struct function_costs *costs)
{
	AUTO_FREE VEC(uint32_t) hiding = {0};
	judge_as_grouped(costs);
	for (uint32_t i = 0; i < costs->list.count; i++)
		if (costs->list.items[i].leader == i &&
		    hides_a_change(costs, &costs->list.items[i]))
			vec_push(&hiding, i);
	vec_for_each(leader, &hiding)
		split_by_significance(costs, *leader);
	if (hiding.count)
		judge_as_grouped(costs);
}
