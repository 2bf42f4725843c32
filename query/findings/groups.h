/* The groups in which functions' changes are judged. */
#pragma once

#include "query/findings/function_costs.h"

/* Judges each function alone, and makes it a group of its own. No two may have been joined. */
void groups_start(struct function_costs *costs);

/* The leader of a function's group. */
struct function_cost *group_of(const struct function_costs *costs, uint32_t index);

/* Declares `member` as each function of the group that `first` leads. */
#define group_for_each(member, costs, first)                                                       \
	for (struct function_cost * (member) = &(costs)->list.items[(first)->leader]; (member);    \
	     (member) = (member)->next == NO_INDEX ? NULL : &(costs)->list.items[(member)->next])

/* Makes one group of the two that these functions are in. */
void groups_join(struct function_costs *costs, uint32_t one, uint32_t other);

/* Sets the verdict of each group, as one report. Splits those whose noise hides a change. */
void groups_judge(struct function_costs *costs);
