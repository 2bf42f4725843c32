/* Growable bytes or text. The numbers it writes are the ones that base/cursor.h reads. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"

/* Starts zeroed. Set `size` to 0 to use it again. */
struct buffer {
	char *data;
	size_t size, capacity;
};

/* Makes room for `extra` bytes and a terminator, and returns where they go. `size` stays. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (!buffer->data || buffer->capacity - buffer->size <= extra)
		buffer->data =
			vec_grow(buffer->data, buffer->size + extra + 1, 1, &buffer->capacity);
	return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char byte)
{
	*buffer_reserve(buffer, 1) = byte;
	buffer->size++;
}

void buffer_add_repeated(struct buffer *buffer, char byte, size_t count);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);

/* Little-endian. */
void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_u64(struct buffer *buffer, uint64_t value);
/* LEB128; the signed form is zigzag-coded first. */
void buffer_add_varint(struct buffer *buffer, uint64_t value);
void buffer_add_signed_varint(struct buffer *buffer, int64_t value);

/* The contents as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer);
/* The contents as a C string that the caller frees. The buffer is left empty. */
char *buffer_steal(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
