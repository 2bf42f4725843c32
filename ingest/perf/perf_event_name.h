/* Names an event from its attr, for recordings that give no names. */
#pragma once

#include "base/arena.h"
#include "ingest/perf/perf_format.h"

/* The name as perf's -e option would take it, such as "cycles:u". */
const char *perf_event_name(const struct perf_event_attr *attr, struct arena *arena);
