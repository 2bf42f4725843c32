/* Groups the functions whose changes are one: cost that only moved, and changes with one cause. */
#pragma once

#include "query/findings/edit_index.h"
#include "query/findings/function_costs.h"

/* Joins each function that gained with related ones that lost. Suspects must have been found. */
void net_moved_cost(struct function_costs *costs, const struct edit_index *index);

/* Joins the functions that one edit changed, and callees with the caller that they changed with. */
void join_by_cause(struct function_costs *costs);
