/* DWARF's signed variable-length numbers. The unsigned ones are cursor_varint()'s. */
#pragma once

#include "base/cursor.h"

/* In two's complement, so that adding it wraps and never overflows. */
static inline uint64_t cursor_sleb128(struct cursor *cur)
{
	size_t before = cur->left;
	uint64_t value = cursor_varint(cur);
	size_t bits = (before - cur->left) * 7;
	if (bits == 0 || bits >= 64)
		return value;
	uint64_t sign = (uint64_t)1 << (bits - 1);
	return (value ^ sign) - sign;
}
