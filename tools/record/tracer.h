/* The life of the software recorder's tracing process. For x86-64 hosts. */
#pragma once

#include "tools/record/job.h"
#include "tools/record/relay.h"

/*
 * Starts or attaches to the program, and samples it until it ends or the time is up. Each byte on
 * `orders` is a signal: it goes to a command, and it ends the recording of an attached process.
 * The end of `orders` ends any recording. The caller must exit afterwards, to let the program go.
 */
[[nodiscard]] struct error *tracer_run(const struct record_job *job, struct relay *relay,
				       int orders, struct warnings *warnings,
				       struct record_outcome *ret);
