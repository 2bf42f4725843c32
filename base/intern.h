/* Gives each distinct string, or other run of bytes, one copy and a dense index. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct interned {
	const char *bytes; /* followed by a terminator, aligned to 8; never moves */
	size_t size;
};

/* Starts zeroed. Indices count from 0 in the order of first sight. */
struct intern {
	VEC(struct interned) entries;
	struct map by_hash;
	struct arena arena; /* arena_adopt() it to keep the copies past intern_free() */
};

/* The index of these bytes, which are added if they are new. Keys must have no padding. */
uint32_t intern_add(struct intern *table, const void *bytes, size_t size);

/* The index of these bytes, or NO_INDEX. */
uint32_t intern_find(const struct intern *table, const void *bytes, size_t size);

/* The table's one copy of `text`, or NULL for NULL. */
const char *intern_text(struct intern *table, const char *text);

void intern_free(struct intern *table);
