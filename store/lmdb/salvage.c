/* Scans a file for records. */
#include "store/lmdb/salvage.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small, so that a bad sector costs little more than itself. */
enum { WINDOW_SIZE = 16 * 1024 };

static int compare_found(const void *left, const void *right)
{
	const struct found_record *a = left, *b = right;
	int order = key_compare(&a->key, &b->key);
	return order ? order : COMPARE(a->offset, b->offset);
}

void salvage_read(const struct salvage *salvage, const struct found_record *found,
		  struct buffer *record)
{
	record->size = 0;
	if (pread(salvage->fd, buffer_reserve(record, found->size), found->size,
		  (off_t)found->offset) == (ssize_t)found->size)
		record->size = found->size;
}

void salvage_scan(int fd, size_t limit, struct salvage *ret)
{
	struct stat status;
	size_t end = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
	CLEANUP(buffer_free) struct buffer record = {0};
	char window[WINDOW_SIZE + RECORD_PREFIX_SIZE - 1];
	ret->fd = fd;
	for (size_t start = 0; start < end && ret->records.count < limit; start += WINDOW_SIZE) {
		ssize_t size = pread(fd, window, sizeof window, (off_t)start);
		if (size < 0)
			continue;
		for (const char *at = window; window + size - at >= RECORD_PREFIX_SIZE; at++) {
			at = memmem(at, (size_t)(window + size - at), RECORD_MAGIC,
				    RECORD_MAGIC_SIZE);
			if (!at || window + size - at < RECORD_PREFIX_SIZE)
				break;
			struct found_record found = {.offset = start + (size_t)(at - window),
						     .size = record_claimed_size(at)};
			if (found.offset >= end || found.size > end - found.offset)
				continue;
			salvage_read(ret, &found, &record);
			if (record_is_sound(record.data, record.size, &found.key))
				vec_push(&ret->records, found);
		}
	}
	vec_sort(&ret->records, compare_found);
}

void salvage_free(struct salvage *salvage)
{
	vec_free(&salvage->records);
}

size_t salvage_find(const struct salvage *salvage, const struct key *from)
{
	/* A found record starts with its key. */
	return lower_bound(salvage->records.items, salvage->records.count,
			   sizeof *salvage->records.items, from, key_compare);
}
