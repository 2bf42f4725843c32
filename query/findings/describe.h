/* Turns a judged group of functions into a finding. */
#pragma once

#include "query/findings/edit_index.h"
#include "query/findings/executions.h"
#include "query/findings/finding.h"
#include "query/findings/function_costs.h"
#include "query/view/selection.h"

struct describer {
	const struct function_costs *costs;
	const struct edit_index *index;
	struct executions *executions;
	const struct selection *selection;
	struct arena *arena; /* for all that a finding holds */
};

/* All but its chains. */
struct finding describe_group(const struct describer *describer,
			      const struct function_cost *leader);

/* The name of a source function, or of its module if it has none. */
const char *source_function_name(struct source_map *map, uint32_t function);

struct interval verdict_interval(const struct verdict *verdict);
