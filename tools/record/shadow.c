/* A private view of a stopped process's memory. */
#include "tools/record/shadow.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

/* It divides the page size, so a line is readable as a whole or not at all. */
enum { LINE_SIZE = 1024 };

struct shadow_line {
	unsigned char bytes[LINE_SIZE];
	bool known[LINE_SIZE];
	bool readable;
};

void shadow_reset(struct shadow *shadow, pid_t tid)
{
	shadow->tid = tid;
	shadow->forgotten = false;
	map_clear(&shadow->by_address);
}

static struct shadow_line *line_at(struct shadow *shadow, uint64_t address)
{
	uint32_t fresh = (uint32_t)shadow->by_address.count;
	uint32_t index = map_get_or_put(&shadow->by_address, address / LINE_SIZE, fresh);
	if (index == shadow->lines.count)
		vec_push(&shadow->lines, xcalloc(1, sizeof(struct shadow_line)));
	struct shadow_line *line = shadow->lines.items[index];
	if (index == fresh) {
		/* Unlike /proc/PID/mem, this refuses device memory, which a read could change. */
		uintptr_t start = (uintptr_t)(address - address % LINE_SIZE);
		struct iovec here = {line->bytes, LINE_SIZE};
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		struct iovec there = {(void *)start, LINE_SIZE};
		ssize_t size = process_vm_readv(shadow->tid, &here, 1, &there, 1, 0);
		shadow->refused |= size < 0 && errno == EPERM;
		line->readable = size == LINE_SIZE;
		memset(line->known, line->readable && !shadow->forgotten, sizeof line->known);
	}
	return line;
}

size_t shadow_fetch(struct shadow *shadow, uint64_t address, unsigned char *bytes, size_t size)
{
	size_t done = 0;
	while (done < size) {
		const struct shadow_line *line = line_at(shadow, address + done);
		if (!line->readable)
			break;
		size_t offset = (address + done) % LINE_SIZE;
		size_t part = MIN(size - done, LINE_SIZE - offset);
		memcpy(bytes + done, line->bytes + offset, part);
		done += part;
	}
	return done;
}

struct value shadow_load(struct shadow *shadow, struct value address, size_t size)
{
	assert(size <= sizeof(uint64_t));
	struct value value = {.known = address.known};
	const struct shadow_line *line = NULL;
	for (size_t i = 0; i < size && value.known; i++) {
		size_t offset = (address.bits + i) % LINE_SIZE;
		if (!line || !offset)
			line = line_at(shadow, address.bits + i);
		value.bits |= (uint64_t)line->bytes[offset] << 8 * i;
		value.known = line->known[offset];
	}
	return value;
}

void shadow_store(struct shadow *shadow, struct value address, size_t size, struct value value)
{
	assert(size <= sizeof(uint64_t) || !value.known);
	if (!address.known) {
		shadow_forget(shadow);
		return;
	}
	struct shadow_line *line = NULL;
	for (size_t i = 0; i < size; i++, value.bits >>= 8) {
		size_t offset = (address.bits + i) % LINE_SIZE;
		if (!line || !offset)
			line = line_at(shadow, address.bits + i);
		line->known[offset] = value.known;
		if (value.known)
			line->bytes[offset] = (unsigned char)value.bits;
	}
}

void shadow_forget(struct shadow *shadow)
{
	shadow->forgotten = true;
	for (size_t i = 0; i < shadow->by_address.count; i++)
		memset(shadow->lines.items[i]->known, false, LINE_SIZE);
}

void shadow_free(struct shadow *shadow)
{
	vec_for_each(line, &shadow->lines)
		free(*line);
	vec_free(&shadow->lines);
	map_free(&shadow->by_address);
}
