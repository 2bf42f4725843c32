/* What the formats that hold call stacks share. */
#pragma once

#include "query/compare/cost_tree.h"
#include "query/export/export.h"

/*
 * The request's tree, with whole numbers as its costs. Those of a difference are per recording, and
 * on the earlier run's scale. It warns of a run whose callers are missing or estimated.
 */
void export_stacks(const struct export_request *request, struct cost_tree *ret);
