/* Encodes, decodes and searches the catalog. */
#include "store/codec/catalog.h"

#include "store/codec/fields.h"

enum { MIN_ENTRY_SIZE = 10 };

void catalog_encode(const struct catalog *catalog, struct buffer *out)
{
	buffer_add_u32(out, (uint32_t)catalog->read_version);
	buffer_add_u32(out, (uint32_t)catalog->write_version);
	buffer_add_varint(out, catalog->transaction);
	buffer_add_varint(out, catalog->generation);
	buffer_add_varint(out, catalog->last_sequence);
	buffer_add_varint(out, catalog->entries.count);
	for (size_t i = 0; i < catalog->entries.count; i++) {
		const struct catalog_entry *entry = &catalog->entries.items[i];
		put_string(out, entry->tag);
		buffer_add_varint(out, entry->sequence);
		buffer_add_u64(out, entry->header);
	}
}

bool catalog_decode(const struct buffer *payload, struct catalog *ret)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	catalog_free(ret);
	ret->read_version = cursor_u32(&cur);
	ret->write_version = cursor_u32(&cur);
	if (ret->read_version > FORMAT_VERSION)
		return true;
	ret->transaction = cursor_varint(&cur);
	ret->generation = cursor_varint(&cur);
	ret->last_sequence = cursor_varint(&cur);
	uint64_t last = 0;
	for (uint32_t count = get_count(&cur, MIN_ENTRY_SIZE); count; count--) {
		struct catalog_entry entry = {
			.tag = arena_strdup(&ret->arena, cursor_string(&cur))};
		entry.sequence = cursor_varint(&cur);
		entry.header = cursor_u64(&cur);
		if (entry.sequence <= last || entry.sequence > ret->last_sequence)
			return false;
		last = entry.sequence;
		vec_push(&ret->entries, entry);
	}
	return !cur.overrun && ret->read_version && ret->write_version >= ret->read_version;
}

void catalog_free(struct catalog *catalog)
{
	vec_free(&catalog->entries);
	arena_free(&catalog->arena);
	*catalog = (struct catalog){0};
}

struct catalog_entry *catalog_find(const struct catalog *catalog, const char *tag)
{
	for (size_t i = 0; i < catalog->entries.count; i++)
		if (strcmp(catalog->entries.items[i].tag, tag) == 0)
			return &catalog->entries.items[i];
	return NULL;
}

void catalog_remove(struct catalog *catalog, struct catalog_entry *entry)
{
	size_t after = --catalog->entries.count - (size_t)(entry - catalog->entries.items);
	memmove(entry, entry + 1, after * sizeof *entry);
}
