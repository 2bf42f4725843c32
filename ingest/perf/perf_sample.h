/* Takes a sample record apart. */
#pragma once

#include "ingest/perf/perf_events.h"

/* A field that the event does not record is 0, or -1 for an id. */
struct sample_fields {
	uint64_t ip, time, period;
	int32_t pid, tid;
	uint32_t cpu;
	uint32_t branch_count;
	const struct branch_entry *branches;
	const unsigned char *chain;
	uint32_t chain_length;
	struct user_state user; /* only its `isa` is set if that is ISA_UNKNOWN */
	/* Readings of counters, if they have ids: see sample_reading(). */
	const unsigned char *readings;
	size_t reading_count, reading_size, reading_id_offset;
};

/* False if the record is too short for what its event records. */
[[nodiscard]] bool sample_parse(const struct event_layout *layout, const struct perf_record *record,
				struct sample_fields *ret);

struct counter_reading {
	uint64_t id, value;
};

struct counter_reading sample_reading(const struct sample_fields *fields, size_t index);
