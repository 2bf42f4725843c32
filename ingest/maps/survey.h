/* What only all of a recording's mappings together show. It serves a second pass over the
 * recording. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "ingest/maps/mapping.h"

/* Code that no file holds. */
struct anonymous_mapping {
	int32_t pid;
	uint64_t start, end, offset;
	uint32_t memfd; /* an index in `memfds`, or NO_INDEX */
};

/* Starts zeroed. */
struct mapping_survey {
	bool complete; /* the first pass has ended, and nothing more is noted */
	bool outdated; /* it learnt something that the pass would have needed earlier */

	struct intern paths;		/* each after its device */
	VEC(struct latest_file) latest; /* by the index in `paths` */
	struct buffer key;

	bool lists_anonymous;
	VEC(struct anonymous_mapping) anonymous;
	struct intern memfds;	       /* their paths, as recorded */
	VEC(const char *) memfd_files; /* by the same index: the file that was copied in, or NULL */
};

void survey_note_file(struct mapping_survey *survey, const char *path,
		      const struct file_identity *identity, uint64_t time);

/* Whether another file was mapped from that path later. It clears an inode that the other took
 * over. */
bool survey_is_replaced(struct mapping_survey *survey, const char *path,
			struct file_identity *identity);

void survey_note_anonymous(struct mapping_survey *survey, const char *path,
			   struct anonymous_mapping mapping);

/* The file of which the memfd with this path is a copy, or NULL. */
const char *survey_memfd_file(const struct mapping_survey *survey, const char *path);

void survey_free(struct mapping_survey *survey);
