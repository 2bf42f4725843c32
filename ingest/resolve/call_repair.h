/* Makes the stored call stacks from those that were counted. */
#pragma once

#include "ingest/resolve/event_tables.h"

/* The nodes go into `arena`. */
void call_repair_build(struct event_tables *tables, struct arena *arena);
