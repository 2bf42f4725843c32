/* The fields that payloads are made of, beside numbers and packed tables. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* With its terminator, as cursor_string() reads it. NULL is written as "". */
static inline void put_string(struct buffer *out, const char *text)
{
	buffer_add_text(out, text ? text : "");
	buffer_add_char(out, '\0');
}

/* A section has its size in front, so a later format can add fields at its end. Empties `body`. */
static inline void put_section(struct buffer *out, struct buffer *body)
{
	buffer_add_varint(out, body->size);
	buffer_add(out, body->data, body->size);
	body->size = 0;
}

static inline struct cursor get_section(struct cursor *cur)
{
	uint64_t size = cursor_varint(cur);
	struct cursor body = cursor_over(cursor_take(cur, size, 1), (size_t)size);
	body.overrun = cur->overrun;
	return body;
}

/* A varint below `limit`. Any other is an overrun, and gives 0. */
static inline uint32_t get_below(struct cursor *cur, uint64_t limit)
{
	uint64_t value = cursor_varint(cur);
	if (value < limit && value <= UINT32_MAX)
		return (uint32_t)value;
	cur->overrun = true;
	return 0;
}

/* The number of the items that follow, which take at least `item_size` bytes each. */
static inline uint32_t get_count(struct cursor *cur, size_t item_size)
{
	return get_below(cur, cur->left / item_size + 1);
}
