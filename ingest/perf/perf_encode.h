/* Appends the pieces of a perf.data file to a buffer. */
#pragma once

#include "base/buffer.h"
#include "ingest/perf/perf_format.h"
#include "ingest/perf/perf_writer.h"

/* What a kernel record says of itself. Its trailer has the fields that `sample_type` selects. */
struct perf_stamp {
	struct perf_origin origin;
	uint64_t sample_type, id;
	uint32_t cpu;
};

/* Starts a record, and returns what perf_record_end() needs to fill in its size. */
size_t perf_record_begin(struct buffer *out, uint32_t type, uint16_t misc);
void perf_record_end(struct buffer *out, size_t start);

void perf_encode_trailer(struct buffer *out, const struct perf_stamp *stamp);

/* Its length, then the text, terminated and padded to a multiple of 8 bytes, as in features. */
void perf_encode_string(struct buffer *out, const char *text);

void perf_encode_comm(struct buffer *out, const struct perf_stamp *stamp, const char *comm,
		      bool exec);

/* `type` is PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void perf_encode_task(struct buffer *out, uint32_t type, uint16_t misc,
		      const struct perf_stamp *stamp, int32_t parent_pid, int32_t parent_tid);

struct perf_mmap {
	uint64_t start, end, offset;
	const char *path;
	const struct build_id *build_id; /* or NULL */
	uint16_t misc;
};

void perf_encode_mmap2(struct buffer *out, const struct perf_stamp *stamp,
		       const struct perf_mmap *map);

/* An entry of the build-id table, which is also a record of the pipe format. */
void perf_encode_build_id(struct buffer *out, uint16_t cpumode, const char *path,
			  const struct build_id *build_id);

/* `attr`, cut or padded with zeros to the size that it states. */
void perf_encode_attr(struct buffer *out, const struct perf_event_attr *attr);

/* One entry of FEATURE_EVENT_NAMES, which starts with their count and their attrs' size. */
void perf_encode_event_name(struct buffer *out, const struct perf_event_attr *attr,
			    const char *name, uint64_t id);

/* Starts zeroed. */
struct perf_feature_set {
	uint64_t mask;
	struct buffer bodies[FEATURE_KNOWN_COUNT];
};

/* Marks the feature as present, and returns its body. */
struct buffer *perf_feature_body(struct perf_feature_set *set, enum perf_feature feature);

/* The table and the bodies, for a place that is `offset` bytes into the file. */
void perf_encode_features(struct buffer *out, const struct perf_feature_set *set, uint64_t offset);
void perf_feature_set_free(struct perf_feature_set *set);
