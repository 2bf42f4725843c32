/*
 * Checks the structure of an LMDB file without LMDB, which trusts it. Reading through a bad page is
 * only a fault, but writing through one spreads the damage.
 */
#pragma once

#include "store/codec/record.h"

struct pages_summary {
	size_t file_size;
	uint64_t transaction; /* the latest */
};

/* If the file is LMDB's, but in a format that this one cannot read, what wrote it; else NULL. */
const char *pages_other_format(int fd);

/* Both return NULL, or what is wrong in a few words. */

/* Checks the two meta pages. */
const char *pages_summarize(int fd, struct pages_summary *ret);

/*
 * Checks the list of free pages, and every page that putting or deleting `keys`, which are sorted,
 * can touch. With no keys, or in a small file, it checks all pages, and that none has two uses.
 * The caller must keep writers from using pages again, as an open transaction does.
 */
const char *pages_check(int fd, const struct key *keys, size_t key_count);
