/* Turns a recording into a profile. */
#pragma once

#include "ingest/lines.h"
#include "ingest/recording.h"

struct ingest_options {
	struct sample_filter filter;
	struct binary_search binaries;
	struct source_search sources;
	unsigned threads; /* at least 1; the result does not depend on it */
	/*
	 * Called now and then, by one thread at a time, or NULL. `total` is 0 if it is not known.
	 */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
};

/* Reads `path`, or standard input for "-", into a run of one recording that the caller owns. */
[[nodiscard]] struct error *ingest_recording(const char *path, const struct ingest_options *options,
					     struct warnings *warnings, struct run **ret);
