/* The numbers and fixed layouts of perf.data that <linux/perf_event.h> lacks, and hsdb's limits. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"

/* In an attr's config2, which software events do not use: "hsdb-sw1". */
#define SOFTWARE_RECORDER_MARK UINT64_C(0x3177732d62647368)

struct perf_section {
	uint64_t offset, size;
};

/* The pipe format has only the first two fields. */
struct perf_file_header {
	char magic[8];
	uint64_t size, attr_entry_size;
	struct perf_section attrs, data, event_types;
	uint64_t features[4]; /* a bit for each section in the table that follows the data */
};

enum {
	PIPE_HEADER_SIZE = 16,
	RECORD_MAX_SIZE = UINT16_MAX,
};

/* Records that perf itself writes. They have no trailer. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum perf_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_PROCESSOR = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK = 29,
	FEATURE_KNOWN_COUNT = 32,
};

enum { TRACE_ARM_SPE = 4 }; /* the kind that a RECORD_AUXTRACE_INFO starts with */

/* Bits that older kernel headers do not name. */
enum {
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_LOST_TO_BPF_FILTER = 1 << 15,
	READ_FORMAT_LOST = 1 << 4,
	BRANCH_SAMPLE_HW_INDEX = 1 << 17,
	BRANCH_SAMPLE_COUNTERS = 1 << 19,
};

/* What an input may ask for. docs/inputs.md states them. */
enum {
	LIMIT_EVENTS = 1 << 14,
	LIMIT_EVENT_IDS = 1 << 22,
	LIMIT_ATTR_SIZE = 4096,
	LIMIT_NAME_LENGTH = 4096,
	LIMIT_NAME_BYTES = 1 << 29, /* all distinct paths, and what a pipe says of itself */
	LIMIT_FEATURE_SIZE = 64 << 20,
	LIMIT_INFLATED_SIZE = 256 << 20, /* of one compressed record */
	LIMIT_PIPE_BACKLOG = 1 << 30,	 /* samples from a pipe that wait for the end of a round */
};
