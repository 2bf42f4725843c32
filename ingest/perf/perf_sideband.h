/* Reads the records that tell of processes: mmaps, forks and comms. */
#pragma once

#include "ingest/maps/tasks.h"
#include "ingest/perf/filter.h"
#include "ingest/perf/perf_metadata.h"

/* Whether records of this type are for sideband_parse(). */
static inline bool is_sideband(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK;
}

struct sideband {
	struct task_change change; /* all but `time` */
	bool matters;		   /* false for a mapping of data, or a guest's record */
};

/* Parses the last record of `stream`. Parsing one twice does no harm. */
[[nodiscard]] struct error *sideband_parse(struct perf_metadata *meta, const struct filter *filter,
					   const struct perf_stream *stream,
					   const struct perf_record *record, struct sideband *ret);

static inline bool is_from_guest(const struct perf_record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}
