/* Writes a perf.data file with one event, for the software recorder and for tests. */
#pragma once

#include "ingest/perf/recording.h"

struct perf_writer_options {
	uint32_t event_type; /* PERF_TYPE_* */
	uint64_t event_config;
	const char *event_name;
	uint64_t period;
	uint64_t branch_sample_type; /* PERF_SAMPLE_BRANCH_*; 0 for no branch stacks */
	bool has_callers;	     /* samples have call chains */
	bool software;		     /* marks the file: each stack follows its sample's IP */
	const char *arch;	     /* as uname -m prints it */
	const char *processor, *host, *kernel_release; /* or NULL */
	const char *const *command;		       /* ends with NULL; or NULL */
};

/* Who and when. */
struct perf_origin {
	int32_t pid, tid;
	uint64_t time; /* in nanoseconds */
};

/* A file that is cut short at any point reads as a killed recording. */
struct perf_writer;

[[nodiscard]] struct error *perf_writer_open(const char *path,
					     const struct perf_writer_options *options,
					     struct perf_writer **ret);

/* Records are added in time order. A failure to write is kept for perf_writer_finish(). */
void perf_writer_comm(struct perf_writer *writer, struct perf_origin origin, const char *comm,
		      bool exec);
void perf_writer_fork(struct perf_writer *writer, struct perf_origin child, int32_t parent_pid,
		      int32_t parent_tid);
void perf_writer_exit(struct perf_writer *writer, struct perf_origin origin);

/* An executable mapping. `build_id` may be NULL. */
void perf_writer_mmap(struct perf_writer *writer, struct perf_origin origin, uint64_t start,
		      uint64_t end, uint64_t offset, const char *path,
		      const struct build_id *build_id);

/* The PERF_BR_* value for a branch of user code. */
uint8_t perf_branch_type(enum branch_kind kind);

struct written_sample {
	uint64_t ip, period;
	const struct branch_entry *branches; /* newest first */
	size_t branch_count;
	const uint64_t *callers; /* return addresses, innermost first */
	size_t caller_count;
};

void perf_writer_sample(struct perf_writer *writer, struct perf_origin origin,
			const struct written_sample *sample);

/* Writes the features and the final header, and reports any failure since the file was opened. */
[[nodiscard]] struct error *perf_writer_finish(struct perf_writer *writer);

void perf_writer_close(struct perf_writer *writer);
DEFINE_CLEANUP(struct perf_writer *, perf_writer_close)
