/* Reads a whole recording for a test, and keeps what its samples resolved to. */
#pragma once

#include "tests/support/perf_fixture.h"

struct seen_sample {
	size_t batch; /* its number */
	uint64_t ip, period;
	const struct recorded_event *event;
	uint64_t space_id;
	struct mapping mapping; /* of the IP; all 0 if there is none */
	uint32_t branch_count;
	uint64_t branch_hash; /* hash_bytes() of the entries */
};

/* Starts zeroed. Each read replaces what it holds. */
struct reading {
	VEC(struct seen_sample) samples; /* by period, so a test can number them by that */
	struct error *error;
	struct warnings warnings;
	struct recording *recording;	   /* NULL if it could not be opened */
	const struct recording_info *info; /* likewise */
	uint64_t read_before_first_batch;
	struct arena arena;
};

void reading_free(struct reading *reading);

/* In all of these `filter` may be NULL. */
void read_path(struct reading *reading, const char *path, const struct sample_filter *filter);
void read_bytes(struct reading *reading, const void *bytes, size_t size,
		const struct sample_filter *filter);
void read_through_pipe(struct reading *reading, const void *bytes, size_t size,
		       const struct sample_filter *filter);
void read_fixture(struct reading *reading, const struct fixture *fixture, struct fixture_form form,
		  const struct sample_filter *filter);

/* Rewinds the recording and reads it again. */
void read_again(struct reading *reading);

/* The error, else the warnings, one a line; "" if there is neither. Valid until the next read. */
const char *reading_complaints(struct reading *reading);

/* "NAME+0xOFFSET" for a sample's IP, or "unmapped". Valid until the next read. */
const char *reading_place(struct reading *reading, size_t index);

/* A new empty directory, which scratch_remove() deletes with the files in it. */
char *scratch_create(void);
void scratch_remove(char **path);
