/* Only local headers are read, so zip64 and a program in front of the archive make no difference.
 */
#include "ingest/elf/archive.h"

#include <string.h>

enum {
	PAGE = 4096,
	HEADER_SIZE = 30,
	NAME_LENGTH_AT = 26,
	MOST_HEADER_BYTES = HEADER_SIZE + 2 * UINT16_MAX
};

static bool has_magic(struct code archive, size_t offset, const char magic[4])
{
	struct code part = code_part(archive, offset, 4);
	return part.size == 4 && memcmp(part.bytes, magic, 4) == 0;
}

/* The member whose local header is at `offset`, if it is an ELF file. */
static struct archive_member member_after(struct code archive, size_t offset)
{
	struct code lengths = code_part(archive, offset + NAME_LENGTH_AT, 4);
	size_t name_length = code_number(lengths, 0, 2),
	       start = offset + HEADER_SIZE + name_length + code_number(lengths, 1, 2);
	if (!has_magic(archive, offset, "PK\3\4") || !has_magic(archive, start, ELFMAG))
		return (struct archive_member){0};
	return (struct archive_member){start, (const char *)archive.bytes + offset + HEADER_SIZE,
				       name_length};
}

struct archive_member archive_member_at(struct code archive, uint64_t offset)
{
	for (size_t start = offset < archive.size ? offset / PAGE * PAGE : 0; start;
	     start -= PAGE) {
		size_t farthest =
			has_magic(archive, start, ELFMAG) ? MIN(start, MOST_HEADER_BYTES) : 0;
		for (size_t back = HEADER_SIZE; back <= farthest; back++) {
			struct archive_member member = member_after(archive, start - back);
			if (member.offset == start)
				return member;
		}
	}
	return (struct archive_member){0};
}

struct archive_member archive_member_named(struct code archive, const char *name)
{
	size_t length = strlen(name);
	const unsigned char *end = archive.bytes + archive.size;
	for (const unsigned char *at = archive.bytes + MIN(HEADER_SIZE, archive.size);
	     length && (at = memmem(at, (size_t)(end - at), name, length)); at++) {
		struct archive_member member =
			member_after(archive, (size_t)(at - archive.bytes) - HEADER_SIZE);
		if (member.name_length == length)
			return member;
	}
	return (struct archive_member){0};
}
