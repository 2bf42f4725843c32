/* What a recording says of itself: in a file's header and features, or in a pipe's records. */
#pragma once

#include "ingest/maps/mapped_files.h"
#include "ingest/perf/perf_events.h"

struct perf_metadata {
	const struct perf_source *source;
	struct warnings *warnings;
	struct recording_info info;
	struct event_table events;
	struct mapped_files files;
	uint64_t first_time, last_time; /* of the samples; 0 if they are not known */
	uint64_t kernel_address;	/* of its reference symbol; 0 if it is not known */
	size_t described_bytes;		/* of the records that gave features, build ids and names */
	bool is_arm_spe;		/* the kind of its hardware trace */
	struct arena arena;
};

/* Reads all that a file has outside its records. Free `meta` whatever the result. */
[[nodiscard]] struct error *perf_metadata_read(const struct perf_source *source,
					       struct warnings *warnings,
					       struct perf_metadata *meta);

/* Takes in a record of perf's own that describes the recording, and ignores any other. */
[[nodiscard]] struct error *perf_metadata_add_record(struct perf_metadata *meta,
						     const struct perf_stream *stream,
						     const struct perf_record *record);

/* Fails if the last record of `stream` has taken the names past LIMIT_NAME_BYTES. */
[[nodiscard]] struct error *perf_metadata_check_size(const struct perf_metadata *meta,
						     const struct perf_stream *stream);

void perf_metadata_free(struct perf_metadata *meta);
