/* Estimates the callers of stacks that were cut short, as deep inside a library's functions. */
#pragma once

#include "ingest/resolve/sample_neighbours.h"

/* Adds all the events of the stacks to `ret`. The exits' weights are hints of how often they run.
 */
void lost_callers_estimate(struct call_graph *graph, const struct repaired_stacks *repaired,
			   struct call_stacks *ret);
