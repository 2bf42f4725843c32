/* Splits a recording into records, and inflates those that perf record -z compressed. */
#pragma once

#include "base/cursor.h"
#include "ingest/perf/perf_source.h"

/* The memory that records are read into. Starts zeroed but for `size`, at least 512 KiB. */
struct record_block {
	size_t size;
	unsigned char *plain, *inflated; /* each has `size` bytes once it is needed */
	size_t used;			 /* of both together, once the block is full */
};

void record_block_free(struct record_block *block);

struct perf_record {
	const unsigned char *bytes; /* from the header on; may be unaligned */
	uint32_t type;
	uint16_t misc, size;
};

/* What follows the record's header. */
static inline struct cursor perf_record_body(const struct perf_record *record)
{
	return cursor_over(record->bytes + sizeof(struct perf_event_header),
			   record->size - sizeof(struct perf_event_header));
}

/* One pass over all parts of a source. Only a seekable source can have more than one. */
struct perf_stream;

struct perf_stream *perf_stream_create(const struct perf_source *source, struct warnings *warnings);
void perf_stream_destroy(struct perf_stream *stream);
DEFINE_CLEANUP(struct perf_stream *, perf_stream_destroy)

/* Gives the stream a block to fill: before the first record, and after each full block. */
void perf_stream_attach(struct perf_stream *stream, struct record_block *block);

/*
 * Reads the next record, which stays where it is until its block is attached again. `ret->bytes`
 * is NULL if the block is full or the recording has ended, and the stream then lets go of it.
 */
[[nodiscard]] struct error *perf_stream_next(struct perf_stream *stream, struct perf_record *ret);

bool perf_stream_ended(const struct perf_stream *stream);

/* The bytes of the parts that have been read or skipped. */
uint64_t perf_stream_progress(const struct perf_stream *stream);

/* The error for a fault in the last record. */
PRINTF_LIKE(2, 3)
struct error *perf_stream_damage(const struct perf_stream *stream, const char *format, ...);

/* The error for a last record that takes `what` past `limit`. */
struct error *perf_stream_excess(const struct perf_stream *stream, uint64_t limit,
				 const char *what);
