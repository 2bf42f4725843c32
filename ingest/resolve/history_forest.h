/* Makes the stored forest of branch histories from the paths that were counted. */
#pragma once

#include "ingest/resolve/event_tables.h"

enum { MOST_HISTORY_NODES = 6000 };

/* Keeps the hottest whole paths, up to MOST_HISTORY_NODES in all. The nodes go into `arena`. */
void history_forest_build(struct event_tables *tables, struct arena *arena);
