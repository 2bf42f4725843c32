/*
 * A sheet: columns of numbers, each packed in as few bits as its own values need. lz4 finds repeats
 * but does not shorten small numbers, so every table goes through this first.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
	SHEET_MAX_COLUMNS = 20,
	SURE_BITS = 56, /* what one unaligned 64-bit load or store always covers */
};

/* Starts zeroed. Columns may differ in length. */
struct sheet_writer {
	VEC(uint64_t) columns[SHEET_MAX_COLUMNS];
};

static inline void sheet_put(struct sheet_writer *sheet, unsigned column, uint64_t value)
{
	vec_push(&sheet->columns[column], value);
}

/* For a difference, modulo 2^64, that may be negative. */
static inline void sheet_put_signed(struct sheet_writer *sheet, unsigned column, uint64_t value)
{
	sheet_put(sheet, column, value << 1 ^ (0 - (value >> 63)));
}

/* For a value that is usually 0 or `whole`, and seldom more. */
static inline void sheet_put_part(struct sheet_writer *sheet, unsigned column, uint64_t value,
				  uint64_t whole)
{
	sheet_put(sheet, column, !value || value > whole ? value : value == whole ? 1 : value + 1);
}

/*
 * Appends the first `columns` columns to `out`, and empties them. Bit n of `repetitive` says that a
 * dictionary is worth trying for column n.
 */
void sheet_write(struct sheet_writer *sheet, size_t rows, unsigned columns, uint32_t repetitive,
		 struct buffer *out);
void sheet_writer_free(struct sheet_writer *sheet);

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
struct sheet_reader {
	struct column_reader columns[SHEET_MAX_COLUMNS];
	size_t rows; /* at most the bits of the first column, so safe to allocate */
	bool failed;
};

/* Steps over a sheet, which `*ret` borrows. Columns past the first `columns` are ignored. */
void sheet_open(struct cursor *cur, unsigned columns, struct sheet_reader *ret);

/* As sheet_get(), in every case. */
uint64_t sheet_get_slowly(struct sheet_reader *sheet, unsigned column);

static inline uint64_t sheet_get(struct sheet_reader *sheet, unsigned column)
{
	struct column_reader *reader = &sheet->columns[column];
	size_t bit = reader->bit;
	if (__builtin_expect(bit >= reader->quick_end, 0))
		return sheet_get_slowly(sheet, column);
	uint64_t bits;
	memcpy(&bits, reader->bytes + bit / 8, sizeof bits);
	bits >>= bit % 8;
	unsigned zeros = (unsigned)__builtin_ctzll(bits | (uint64_t)1 << 63);
	unsigned digits = zeros + reader->order - (zeros != 0), length = zeros + 1 + digits;
	if (__builtin_expect(length > SURE_BITS || bit + length > 8 * reader->size, 0))
		return sheet_get_slowly(sheet, column);
	reader->bit = bit + length;
	uint64_t top = (uint64_t)1 << digits;
	return (bits >> 1 >> zeros & (top - 1)) | (zeros ? top : 0);
}

static inline uint64_t sheet_get_signed(struct sheet_reader *sheet, unsigned column)
{
	uint64_t value = sheet_get(sheet, column);
	return value >> 1 ^ (0 - (value & 1));
}

static inline uint64_t sheet_get_part(struct sheet_reader *sheet, unsigned column, uint64_t whole)
{
	uint64_t code = sheet_get(sheet, column);
	return !code || code > whole ? code : code == 1 ? whole : code - 1;
}

/* `value` if it is below `limit`. Otherwise 0, and the sheet has failed. */
static inline uint32_t sheet_below(struct sheet_reader *sheet, uint64_t value, uint64_t limit)
{
	if (value < limit && value <= UINT32_MAX)
		return (uint32_t)value;
	sheet->failed = true;
	return 0;
}

static inline uint32_t sheet_u32(struct sheet_reader *sheet, uint64_t value)
{
	return sheet_below(sheet, value, UINT64_MAX);
}
