/* Growable bytes or text. */
#include "base/buffer.h"

#include <stdio.h>

enum { VARINT_MAX_BYTES = 10, PRINTF_GUESS = 64 };

void buffer_add_repeated(struct buffer *buffer, char byte, size_t count)
{
	memset(buffer_reserve(buffer, count), byte, count);
	buffer->size += count;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	va_list again;
	va_copy(again, arguments);
	char *end = buffer_reserve(buffer, PRINTF_GUESS);
	size_t room = buffer->capacity - buffer->size;
	int length = vsnprintf(end, room, format, arguments);
	if (length < 0)
		out_of_memory();
	if ((size_t)length >= room)
		vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format,
			  again);
	va_end(again);
	buffer->size += (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
	buffer_add(buffer, &value, sizeof value);
}

void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	buffer_add(buffer, &value, sizeof value);
}

void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
	unsigned char *out = (unsigned char *)buffer_reserve(buffer, VARINT_MAX_BYTES);
	size_t length = 0;
	for (; value >= 0x80; value >>= 7)
		out[length++] = (unsigned char)(value | 0x80);
	out[length++] = (unsigned char)value;
	buffer->size += length;
}

void buffer_add_signed_varint(struct buffer *buffer, int64_t value)
{
	buffer_add_varint(buffer, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

const char *buffer_text(struct buffer *buffer)
{
	*buffer_reserve(buffer, 0) = '\0';
	return buffer->data;
}

char *buffer_steal(struct buffer *buffer)
{
	buffer_text(buffer);
	char *text = buffer->data;
	*buffer = (struct buffer){0};
	return text;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){0};
}
