/* Memory for many objects that are all freed together. */
#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

/* Chunks start small, since a history holds thousands of arenas with little in each. */
enum { FIRST_CHUNK_BYTES = 1024, CHUNK_BYTES = 64 * 1024, ALIGNMENT = 8 };

struct arena_chunk {
	struct arena_chunk *next;
	void *owned; /* a block from malloc(), or NULL */
	char bytes[];
};

static char *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = xcalloc(1, sizeof *chunk + size);
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	return chunk->bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		out_of_memory();
	bytes = bytes ? (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT;
	if (bytes > CHUNK_BYTES / 8)
		return add_chunk(arena, bytes);
	if (bytes > arena->left) {
		size_t grown = arena->chunk_size ? MIN(2 * arena->chunk_size, CHUNK_BYTES)
						 : FIRST_CHUNK_BYTES;
		arena->left = arena->chunk_size = MAX(grown, bytes);
		arena->next = add_chunk(arena, arena->left);
	}
	char *memory = arena->next;
	arena->next += bytes;
	arena->left -= bytes;
	return memory;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
	void *copy = arena_alloc(arena, count, size);
	if (count)
		memcpy(copy, items, count * size);
	return copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1, 1);
	if (length)
		memcpy(copy, text, length);
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return arena_strndup(arena, text.data, text.size);
}

void *arena_own(struct arena *arena, void *block)
{
	add_chunk(arena, 0);
	return arena->chunks->owned = block;
}

void arena_adopt(struct arena *into, struct arena *from)
{
	struct arena_chunk **last = &from->chunks;
	while (*last)
		last = &(*last)->next;
	*last = into->chunks;
	into->chunks = from->chunks;
	*from = (struct arena){0};
}

void arena_free(struct arena *arena)
{
	for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk->owned);
		free(chunk);
	}
	*arena = (struct arena){0};
}
