/* Interning. Bytes whose hash is taken by other bytes use the next free hash value. */
#include "base/intern.h"

#include <string.h>

#include "base/hash.h"

static uint32_t probe(const struct intern *table, const void *bytes, size_t size, uint64_t *key)
{
	for (*key = hash_bytes(bytes, size);; ++*key) {
		uint32_t index = map_get(&table->by_hash, *key);
		if (index == NO_INDEX)
			return index;
		const struct interned *entry = &table->entries.items[index];
		if (entry->size == size && (size == 0 || memcmp(entry->bytes, bytes, size) == 0))
			return index;
	}
}

uint32_t intern_find(const struct intern *table, const void *bytes, size_t size)
{
	uint64_t key;
	return probe(table, bytes, size, &key);
}

uint32_t intern_add(struct intern *table, const void *bytes, size_t size)
{
	uint64_t key;
	uint32_t index = probe(table, bytes, size, &key);
	if (index != NO_INDEX)
		return index;
	index = (uint32_t)table->entries.count;
	vec_push(&table->entries,
		 (struct interned){arena_strndup(&table->arena, bytes, size), size});
	map_put(&table->by_hash, key, index);
	return index;
}

const char *intern_text(struct intern *table, const char *text)
{
	if (!text)
		return NULL;
	uint32_t index = intern_add(table, text, strlen(text));
	return table->entries.items[index].bytes;
}

void intern_free(struct intern *table)
{
	vec_free(&table->entries);
	map_free(&table->by_hash);
	arena_free(&table->arena);
}
