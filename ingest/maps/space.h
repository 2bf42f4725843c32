/*
 * Address spaces. A log holds each mapping with a link to the one before it in its process, so an
 * index in the log is a version of a space, and a fork copies nothing. The searchable form is built
 * only for versions that samples were taken in.
 */
#pragma once

#include "ingest/maps/mapped_files.h"
#include "ingest/maps/mapping_tree.h"

/* The version that has no mappings. */
#define EMPTY_VERSION UINT32_C(0)

struct space {
	uint64_t id;
	struct mapping_tree *user, *kernel;
};

/* A mapping whose file is a mention in struct mapped_files. */
struct logged_mapping {
	uint64_t start, end, offset;
	uint32_t mention;
};

struct space_log;

/* `files` must outlive the log and its spaces. */
struct space_log *space_log_create(struct mapped_files *files);
void space_log_destroy(struct space_log *log);

/* The version that `previous` becomes by a mapping that is not empty. */
uint32_t space_log_add(struct space_log *log, uint32_t previous, struct logged_mapping mapping);

/* A hint that several processes go on from `version`. */
void space_log_forked(struct space_log *log, uint32_t version);

static inline uint64_t space_id_of(uint32_t user_version, uint32_t kernel_version)
{
	return ((uint64_t)user_version << 32 | kernel_version) + 1;
}

/*
 * Gives each of `spaces`, which have only their ids, its mappings. Rising ids are fastest. The
 * caller passes each to space_release() later, from the thread that uses the log.
 */
void space_log_build(struct space_log *log, struct space *spaces, size_t count);
void space_release(struct space *space);
