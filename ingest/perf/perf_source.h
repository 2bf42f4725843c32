/* Opens a recording, tells what it is, and finds where its records are. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "ingest/perf/perf_format.h"

/* A stretch of one file that holds records. */
struct source_part {
	char *name;	     /* for messages; after the first part, also the path */
	uint64_t start, end; /* `end` is UINT64_MAX in a stream */
	bool complete;	     /* perf wrote all of it, so a record that overruns it is damage */
};

struct perf_source {
	char *name;
	int fd; /* of the first part, which has the header */
	bool seekable, pipe_format, directory;
	uint64_t base, size; /* if seekable: where the recording starts in `fd`, and its length */
	int64_t modified_at;
	struct perf_file_header header;
	VEC(struct source_part) parts;
};

/*
 * Opens `path`, or standard input for "-", and checks the header. The file format needs seeking,
 * so from a pipe it is copied to a temporary file. Close `source` whatever the result.
 */
[[nodiscard]] struct error *perf_source_open(const char *path, struct warnings *warnings,
					     struct perf_source *source);
void perf_source_close(struct perf_source *source);

/* Whether the header's file, which must be seekable, has all of `section`. */
bool perf_source_holds(const struct perf_source *source, struct perf_section section);

/* Reads a section that the source holds. */
[[nodiscard]] struct error *perf_source_read(const struct perf_source *source,
					     struct perf_section section, void *bytes);

/* The error for a header that has `fault` at `offset`. */
struct error *perf_source_damage(const struct perf_source *source, uint64_t offset,
				 const char *fault);
