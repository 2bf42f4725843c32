/* Makes the stored call stacks from those that were counted, with the frames that they lack. */
#pragma once

#include "ingest/resolve/run_modules.h"

/* The nodes go into `arena`. */
void call_repair_build(struct event_tables *tables, const struct run_modules *modules,
		       struct arena *arena);
