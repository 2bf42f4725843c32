/* The catalog: the format's version and the list of runs. It is the one record that changes. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vec.h"

/* Format 2 only adds to format 1, so a program that knows that one can still read. */
enum { FORMAT_VERSION = 2, READ_VERSION = 1, TAG_MAX_BYTES = 255 };

struct catalog_entry {
	const char *tag;
	uint64_t sequence;
	uint64_t header; /* the hash of its payload */
};

/* Starts zeroed. */
struct catalog {
	/* The least format that a program must know to read the database, and to change it. */
	uint64_t read_version, write_version;
	uint64_t transaction; /* LMDB's id of the one that wrote it */
	uint64_t generation;  /* counts the changes; unlike LMDB's ids it survives copying */
	uint64_t last_sequence;
	VEC(struct catalog_entry) entries; /* by sequence */
	struct arena arena;
};

void catalog_encode(const struct catalog *catalog, struct buffer *out);

/*
 * Replaces `*ret`, or returns false for a payload that is malformed. Of a format that is too new
 * to read, it decodes the versions alone.
 */
[[nodiscard]] bool catalog_decode(const struct buffer *payload, struct catalog *ret);
void catalog_free(struct catalog *catalog);

/* NULL if there is none. The entry moves when one is added or removed. */
struct catalog_entry *catalog_find(const struct catalog *catalog, const char *tag);
void catalog_remove(struct catalog *catalog, struct catalog_entry *entry);
