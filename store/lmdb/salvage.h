/*
 * Finds the sound records in a damaged file without LMDB's tree. Each record is in one piece, and
 * holds its own key and checksum.
 */
#pragma once

#include "base/vec.h"
#include "store/codec/record.h"

struct found_record {
	struct key key;
	size_t offset, size;
};

/* Starts zeroed. Free pages hold old copies, so a key may be there several times. */
struct salvage {
	int fd;				  /* borrowed */
	VEC(struct found_record) records; /* by key */
};

/* Reads the whole file, less what cannot be read, or stops at `limit` records. */
void salvage_scan(int fd, size_t limit, struct salvage *ret);
void salvage_free(struct salvage *salvage);

/* The index of the first record at or after `from`. */
size_t salvage_find(const struct salvage *salvage, const struct key *from);

/* Replaces `*record`. It is left empty if the read fails. */
void salvage_read(const struct salvage *salvage, const struct found_record *found,
		  struct buffer *record);
