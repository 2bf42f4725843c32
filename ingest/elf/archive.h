/* ELF files that are mapped straight out of a zip file, as Android does with an apk. */
#pragma once

#include "ingest/elf/elf_file.h"

/* A part of an archive's bytes. `name` is not terminated. */
struct archive_member {
	size_t offset; /* 0 if there is no such member */
	const char *name;
	size_t name_length;
};

/* The last uncompressed ELF file that starts on a page at or before `offset`. */
struct archive_member archive_member_at(struct code archive, uint64_t offset);

struct archive_member archive_member_named(struct code archive, const char *name);
