/* Estimates the callers of stacks that were cut short, as deep inside a library's functions. */
#pragma once

#include "ingest/resolve/call_graph.h"
#include "model/call_stacks.h"

/* Adds all the events of `stacks` to `ret`. The exits' weights are hints of how often they run. */
void lost_callers_estimate(struct call_graph *graph, const struct call_stacks *stacks,
			   enum caller_source source, struct call_stacks *ret);
