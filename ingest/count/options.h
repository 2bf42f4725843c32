/* What both phases of an ingest are told. */
#pragma once

#include "ingest/dwarf/sources.h"
#include "ingest/perf/recording.h"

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
