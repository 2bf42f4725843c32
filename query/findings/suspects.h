/* Ranks the edits that may have changed a function's cost. docs/findings.md has the rules. */
#pragma once

#include "query/findings/edit_index.h"
#include "query/findings/function_costs.h"

#define LEAST_ERRORS 1.3

static inline bool may_have_changed(const struct function_cost *function)
{
	return stands_out(function->growth, function->variance, LEAST_ERRORS);
}

/* Sets the suspects of the functions whose cost may have changed. They live in the tree's arena. */
void suspects_find(struct function_costs *costs, struct edit_index *index);

/* Its part for samples without an own frame, once the own functions have their suspects. */
void suspects_of_runtimes(struct function_costs *costs, struct edit_index *index);
