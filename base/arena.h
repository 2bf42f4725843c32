/* Memory for many objects that are all freed together. */
#pragma once

#include <stddef.h>

#include "base/alloc.h"

/* Starts zeroed. Use it from one thread at a time. */
struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left, chunk_size;
};

/* `count` zeroed items, aligned to 8 bytes. They never move. Never NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *items,
						  size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((__typeof__(type) *)arena_alloc(arena, count, sizeof(type)))
#define ARENA_COPY_VEC(arena, vec)                                                                 \
	arena_copy(arena, (vec)->items, (vec)->count, sizeof *(vec)->items)

/* A copy of `text`, or NULL for NULL. */
char *arena_strdup(struct arena *arena, const char *text);
/* A copy of exactly `length` bytes, with a terminator added. */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);

/* Makes the arena the owner of a block from xmalloc() or its like, and returns that. */
void *arena_own(struct arena *arena, void *block);

/* Makes `into` the owner of everything in `from`, which is left empty. */
void arena_adopt(struct arena *into, struct arena *from);

/* Frees everything, and leaves the arena ready for use. */
void arena_free(struct arena *arena);
