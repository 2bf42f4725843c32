/* Call stacks for a recording that has none, as far as its branch stacks tell them. */
#pragma once

#include "model/call_stacks.h"

/* Adds all the events of `event`, which is one of the run's, to `ret`. */
void branch_callers_find(const struct run *run, const struct event_profile *event,
			 struct call_stacks *ret);
