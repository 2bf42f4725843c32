/* The chains that a finding's change went through. */
#pragma once

#include "query/findings/finding.h"
#include "query/findings/function_costs.h"

/* `of_group` gives the finding of each entry of `costs` that leads one, and NULL for the others. */
void findings_add_chains(const struct function_costs *costs, struct finding *const *of_group,
			 struct arena *arena);
