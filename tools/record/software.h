/*
 * Records without branch hardware. The tracing is done by a process of its own, outside the job:
 * hsdb can then be suspended or killed, even by SIGKILL, and the program is still let go cleanly.
 */
#pragma once

#include "tools/record/job.h"
#include "tools/record/relay.h"

/* A sample costs the same at any rate. But a process that is attached to may be serving users. */
enum { COMMAND_FREQUENCY = 5000, ATTACHED_FREQUENCY = 2000 };

[[nodiscard]] struct error *software_record(const struct record_job *job, struct relay *relay,
					    struct warnings *warnings, struct record_outcome *ret);
