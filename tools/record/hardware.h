/* Records with the processor's branch stacks, by running `perf record`. */
#pragma once

#include "tools/record/job.h"
#include "tools/record/relay.h"

/* Why that cannot be done here, or NULL if it can. */
const char *hardware_obstacle(void);

[[nodiscard]] struct error *hardware_record(const struct record_job *job, struct relay *relay,
					    struct warnings *warnings, struct record_outcome *ret);
