/* Builds recordings for tests, with any sample layout and in any of perf's containers. */
#pragma once

#include "base/arena.h"
#include "ingest/perf/perf_encode.h"

struct fixture_event {
	struct perf_event_attr attr;
	const char *name; /* or NULL */
};

/* Starts zeroed. Events come first; records are kept in the order in which they are added. */
struct fixture {
	VEC(struct fixture_event) events;
	struct buffer records;
	struct perf_feature_set features; /* all but the event names */
	uint32_t cpu;			  /* of the records to come */
	struct arena arena;
};

void fixture_free(struct fixture *fixture);

/* cycles, with an identifier, IP, thread, time, CPU, period and a stack of all branches. */
struct perf_event_attr fixture_attr(void);

/* Returns the event's index. All events must have attrs of one size. */
size_t fixture_event(struct fixture *fixture, struct perf_event_attr attr, const char *name);

/* For the functions of perf_encode.h, which can add to `records`. */
struct perf_stamp fixture_stamp(const struct fixture *fixture, struct perf_origin origin);

void fixture_comm(struct fixture *fixture, struct perf_origin origin, const char *comm, bool exec);
void fixture_fork(struct fixture *fixture, struct perf_origin child, int32_t parent);

/* A mapping of code with no build id, which is the kernel's if the pid is -1. */
void fixture_mmap(struct fixture *fixture, struct perf_origin origin, uint64_t start, uint64_t end,
		  uint64_t offset, const char *path);
void fixture_build_id(struct fixture *fixture, uint16_t cpumode, const char *path,
		      const struct build_id *id);
void fixture_round(struct fixture *fixture);

struct fixture_words {
	const uint64_t *items;
	size_t count;
};

struct fixture_sample {
	size_t event;
	struct perf_origin origin;
	uint64_t ip, period;
	const struct branch_entry *branches;
	size_t branch_count;
	const uint64_t *counters; /* for PERF_SAMPLE_READ: one, or in a group one for each event */
	uint16_t cpumode;	  /* 0 chooses the kernel or the user by the IP */
	struct fixture_words chain, registers, stack;
};

/* Fields that the event asks for and `sample` does not give are filled with a pattern. */
void fixture_sample(struct fixture *fixture, const struct fixture_sample *sample);

enum fixture_container { FIXTURE_FILE, FIXTURE_KILLED, FIXTURE_PIPE, FIXTURE_DIRECTORY };

struct fixture_form {
	enum fixture_container container;
	uint32_t compressed_type; /* RECORD_COMPRESSED, RECORD_COMPRESSED2, or 0 */
	uint64_t shuffle; /* unless 0, the seed by which each round's records are shuffled */
	bool no_rounds;	  /* leave them out, so that a shuffle takes in all records */
};

/* Appends the bytes of any container but a directory. */
void fixture_encode(const struct fixture *fixture, struct fixture_form form, struct buffer *out);

/* A directory's records are dealt out to data.0, data.1 and data.2; data.3 is empty. */
[[nodiscard]] struct error *fixture_write(const struct fixture *fixture, struct fixture_form form,
					  const char *path);

/* Creates or replaces a file. */
[[nodiscard]] struct error *fixture_write_bytes(const char *path, const void *bytes, size_t size);
