/* Deals with each record of a recording, from its start to its end. */
#pragma once

#include "ingest/perf/perf_batch.h"
#include "ingest/perf/perf_metadata.h"
#include "ingest/perf/perf_rounds.h"

/* One walk through the records. */
struct pass {
	struct perf_stream *stream;
	struct rounds rounds;
	uint64_t others; /* the records so far that were not samples */
};

struct perf_reader {
	struct perf_metadata meta;
	struct filter *filter; /* borrowed */
	struct space_log *log;
	struct tasks *tasks;
	struct pass pass;
	uint64_t others_handled; /* by this pass or by the one that looked ahead */
	uint64_t settled;	 /* `tasks` has all changes from before this time */
	uint64_t events;	 /* the sum of the periods of all samples that were kept */
	bool has_build_id_records;

	/* The last reading of each counter that is read with samples. */
	struct map counter_indices;
	VEC(uint64_t) counters;

	uint64_t unknown_ids, falling_readings; /* samples that were left out, and why */
	uint64_t lost_in_buffers, lost_by_hardware, lost_in_all;
};

/* Reads up to the first record. All arguments must outlive `reader`; close it in any case. */
[[nodiscard]] struct error *perf_reader_open(const struct perf_source *source,
					     struct filter *filter, struct mapping_survey *survey,
					     struct warnings *warnings, struct perf_reader *reader);
void perf_reader_close(struct perf_reader *reader);

/* Reads until the batch's block is full or the recording ends. */
[[nodiscard]] struct error *perf_reader_fill(struct perf_reader *reader, struct batch *batch);

/*
 * Settles all time at once, by reading all of a seekable source for the records that
 * are not samples. The outcome is the same as that of waiting for them.
 */
[[nodiscard]] struct error *perf_reader_look_ahead(struct perf_reader *reader);
