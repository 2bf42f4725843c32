/*
 * Columns of numbers, each packed in as few bits as its own values need. lz4 finds repeats
 * but does not shorten small numbers, so every table goes through this first.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
	PACKED_MAX_COLUMNS = 20,
	SURE_BITS = 56, /* what one unaligned 64-bit load or store always covers */
};

/* Starts zeroed. Columns may differ in length. */
struct packed_writer {
	VEC(uint64_t) columns[PACKED_MAX_COLUMNS];
};

static inline void packed_put(struct packed_writer *packed, unsigned column, uint64_t value)
{
	vec_push(&packed->columns[column], value);
}

/* For a difference, modulo 2^64, that may be negative. */
static inline void packed_put_signed(struct packed_writer *packed, unsigned column, uint64_t value)
{
	packed_put(packed, column, value << 1 ^ (0 - (value >> 63)));
}

/* For a value that is usually 0 or `whole`, and seldom more. */
static inline void packed_put_part(struct packed_writer *packed, unsigned column, uint64_t value,
				   uint64_t whole)
{
	packed_put(packed, column,
		   !value || value > whole ? value
		   : value == whole	   ? 1
					   : value + 1);
}

/*
 * Appends the first `columns` columns to `out`, and empties them. Bit n of `repetitive` says that a
 * dictionary is worth trying for column n.
 */
void packed_write(struct packed_writer *packed, size_t rows, unsigned columns, uint32_t repetitive,
		  struct buffer *out);
void packed_writer_free(struct packed_writer *packed);

struct column_reader {
	const unsigned char *bytes;
	size_t size, bit;
	/* Before this bit a number can be read in one load, unless the column has a dictionary. */
	size_t quick_end;
	unsigned order, escape_order;
	const unsigned char *dictionary; /* 64-bit values, unaligned */
	size_t dictionary_count;
};

/* Like a cursor's, an overrun is sticky: read all, then check `failed` once. */
struct packed_reader {
	struct column_reader columns[PACKED_MAX_COLUMNS];
	size_t rows; /* at most the bits of the first column, so safe to allocate */
	bool failed;
};

/* Steps over a packed table, which `*ret` borrows. Columns past the first `columns` are ignored. */
void packed_open(struct cursor *cur, unsigned columns, struct packed_reader *ret);

/* As packed_get(), in every case. */
uint64_t packed_get_slowly(struct packed_reader *packed, unsigned column);

static inline uint64_t packed_get(struct packed_reader *packed, unsigned column)
{
	struct column_reader *reader = &packed->columns[column];
	size_t bit = reader->bit;
	if (__builtin_expect(bit >= reader->quick_end, 0))
		return packed_get_slowly(packed, column);
	uint64_t bits;
	memcpy(&bits, reader->bytes + bit / 8, sizeof bits);
	bits >>= bit % 8;
	unsigned zeros = (unsigned)__builtin_ctzll(bits | (uint64_t)1 << 63);
	unsigned digits = zeros + reader->order - (zeros != 0), length = zeros + 1 + digits;
	if (__builtin_expect(length > SURE_BITS || bit + length > 8 * reader->size, 0))
		return packed_get_slowly(packed, column);
	reader->bit = bit + length;
	uint64_t top = (uint64_t)1 << digits;
	return (bits >> 1 >> zeros & (top - 1)) | (zeros ? top : 0);
}

static inline uint64_t packed_get_signed(struct packed_reader *packed, unsigned column)
{
	uint64_t value = packed_get(packed, column);
	return value >> 1 ^ (0 - (value & 1));
}

static inline uint64_t packed_get_part(struct packed_reader *packed, unsigned column,
				       uint64_t whole)
{
	uint64_t code = packed_get(packed, column);
	return !code || code > whole ? code : code == 1 ? whole : code - 1;
}

/* `value` if it is below `limit`. Otherwise 0, and the packed table has failed. */
static inline uint32_t packed_below(struct packed_reader *packed, uint64_t value, uint64_t limit)
{
	if (value < limit && value <= UINT32_MAX)
		return (uint32_t)value;
	packed->failed = true;
	return 0;
}

static inline uint32_t packed_u32(struct packed_reader *packed, uint64_t value)
{
	return packed_below(packed, value, UINT64_MAX);
}
