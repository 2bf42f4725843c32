/*
 * Reads little-endian bytes that cannot be trusted. An overrun is sticky and makes every later
 * read return 0 or NULL, so a parser reads a whole record and then checks once.
 */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hsdb needs a little-endian host");

struct cursor {
	const unsigned char *pos;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.pos = bytes ? bytes : (const void *)"", .left = bytes ? size : 0};
}

/* Steps over `count` items, and returns the first, which may be unaligned. */
static inline const void *cursor_take(struct cursor *cur, uint64_t count, size_t size)
{
	size_t bytes;
	if (cur->overrun || __builtin_mul_overflow(count, size, &bytes) || bytes > cur->left) {
		cur->overrun = true;
		return NULL;
	}
	const void *items = cur->pos;
	cur->pos += bytes;
	cur->left -= bytes;
	return items;
}

/* An unsigned number of `size` bytes, at most 8. */
static inline uint64_t cursor_number(struct cursor *cur, size_t size)
{
	uint64_t value = 0;
	assert(size <= sizeof value);
	const void *bytes = cursor_take(cur, 1, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *cur)
{
	return (uint8_t)cursor_number(cur, 1);
}

static inline uint16_t cursor_u16(struct cursor *cur)
{
	return (uint16_t)cursor_number(cur, 2);
}

static inline uint32_t cursor_u32(struct cursor *cur)
{
	return (uint32_t)cursor_number(cur, 4);
}

static inline uint64_t cursor_u64(struct cursor *cur)
{
	return cursor_number(cur, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cur)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cur);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return cur->overrun ? 0 : value;
	}
	cur->overrun = true;
	return 0;
}

/* The low `bits` of `value`, which are 1 to 64, as a signed number in two's complement. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* DWARF's signed LEB128, in two's complement, so that adding it wraps and never overflows. */
static inline uint64_t cursor_sleb128(struct cursor *cur)
{
	size_t before = cur->left;
	uint64_t value = cursor_varint(cur);
	size_t bits = (before - cur->left) * 7;
	return bits && bits < 64 ? sign_extend(value, (unsigned)bits) : value;
}

/* Zigzag-coded, as buffer_add_signed_varint() writes it. */
static inline int64_t cursor_signed_varint(struct cursor *cur)
{
	uint64_t value = cursor_varint(cur);
	return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

/* Steps over a terminated string and returns it. After an overrun it is "". */
static inline const char *cursor_string(struct cursor *cur)
{
	size_t length = cur->overrun ? 0 : strnlen((const char *)cur->pos, cur->left);
	const char *text = cursor_take(cur, (uint64_t)length + 1, 1);
	return text ? text : "";
}
