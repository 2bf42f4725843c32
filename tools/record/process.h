/* A traced process's code, and the mmap records that keep the recording in step with it. */
#pragma once

#include "ingest/perf/perf_writer.h"
#include "tools/record/proc.h"

/* Starts zeroed. Its threads share it. */
struct process_code {
	struct code_maps written; /* the mappings that the recording has been told of */
	uint64_t read_at;
};

/*
 * Writes whatever mappings a sample needs first. There is no notice of mmap() under ptrace, so
 * each mapping that the sample touches is checked. The thread must be stopped.
 */
void process_code_update(struct process_code *code, struct perf_writer *writer,
			 struct perf_origin origin, uint64_t ip,
			 const struct branch_entry *branches, size_t count);

/* Also leaves it ready for the next program, after an exec. */
void process_code_free(struct process_code *code);
