/* Packs columns in a gamma code whose order suits each, with a dictionary where that is shorter. */
#include "store/codec/packed_columns.h"

#include "base/map.h"

enum {
	MAX_ORDER = 63,
	HAS_DICTIONARY = 0x80,
	DICTIONARY_MIN_USES = 4,
};

static unsigned width_of(uint64_t value)
{
	return (63 ^ (unsigned)__builtin_clzll(value | 1)) + (value != 0);
}

static uint64_t low_bits(uint64_t value, unsigned count)
{
	return value & (((uint64_t)1 << count) - 1);
}

/* How many values have each width in bits. */
struct widths {
	size_t counts[65];
	unsigned most; /* no value is wider, and the counts above it are not set */
};

/* The order that gives the fewest bits, which are added to `*bits`. */
static unsigned best_order(const struct widths *widths, size_t *bits)
{
	size_t narrow = 0, wide = 0, wide_bits = 0, least = SIZE_MAX;
	for (unsigned width = 0; width <= widths->most; width++) {
		wide += widths->counts[width];
		wide_bits += 2 * widths->counts[width] * width;
	}
	unsigned best = 0;
	for (unsigned order = 0; order <= MAX_ORDER; order++) {
		narrow += widths->counts[order];
		wide -= widths->counts[order];
		wide_bits -= 2 * widths->counts[order] * order;
		size_t cost = narrow * (1 + order) + wide_bits - wide * order;
		if (cost < least) {
			least = cost;
			best = order;
		}
		if (!wide)
			break;
	}
	*bits += least;
	return best;
}

struct bit_writer {
	char *next; /* with 8 bytes of room past the end */
	uint64_t pending;
	unsigned count;
};

/* `count` is at most SURE_BITS. */
static inline void put_bits(struct bit_writer *out, uint64_t bits, unsigned count)
{
	out->pending |= bits << out->count;
	out->count += count;
	memcpy(out->next, &out->pending, sizeof out->pending);
	out->next += out->count / 8;
	out->pending >>= out->count & ~7U;
	out->count %= 8;
}

__attribute__((noinline)) static struct bit_writer
put_long_number(struct bit_writer out, uint64_t value, unsigned zeros, unsigned digits)
{
	put_bits(&out, 0, zeros / 2);
	put_bits(&out, 0, zeros - zeros / 2);
	put_bits(&out, 1, 1);
	put_bits(&out, low_bits(value, digits / 2), digits / 2);
	put_bits(&out, value >> digits / 2, digits - digits / 2);
	return out;
}

/* Free of branches on the value, which could not be predicted. */
static inline void put_number(struct bit_writer *out, uint64_t value, unsigned order)
{
	unsigned zeros = width_of(value >> order);
	unsigned digits = zeros + order - (zeros != 0);
	value = low_bits(value, digits);
	if (zeros + 1 + digits <= SURE_BITS)
		put_bits(out, (value << 1 | 1) << zeros, zeros + 1 + digits);
	else
		*out = put_long_number(*out, value, zeros, digits);
}

static struct bit_writer start_bits(struct buffer *out, size_t bits)
{
	size_t size = (bits + 7) / 8;
	buffer_add_varint(out, size);
	struct bit_writer writer = {.next = buffer_reserve(out, size + sizeof(uint64_t))};
	out->size += size;
	return writer;
}

struct word {
	uint64_t value;
	size_t uses;
};

/* Symbol 0 is the escape, and symbol n the nth word. */
struct dictionary {
	VEC(struct word) words;
	struct map symbols;
	unsigned order, escape_order;
	size_t bits;
};

static void dictionary_free(struct dictionary *dictionary)
{
	vec_free(&dictionary->words);
	map_free(&dictionary->symbols);
}

static int commonest_first(const void *left, const void *right)
{
	const struct word *a = left, *b = right;
	return a->uses != b->uses ? COMPARE(b->uses, a->uses) : COMPARE(a->value, b->value);
}

static void dictionary_fill(struct dictionary *dictionary, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t fresh = (uint32_t)dictionary->words.count;
		uint32_t index = map_get_or_put(&dictionary->symbols, values[i], fresh);
		if (index == fresh)
			vec_push(&dictionary->words, (struct word){values[i], 0});
		dictionary->words.items[index].uses++;
	}
	struct widths symbols = {.most = 64}, escapes = {.most = 64};
	size_t kept = 0;
	vec_for_each(word, &dictionary->words) {
		if (word->uses >= DICTIONARY_MIN_USES) {
			dictionary->words.items[kept++] = *word;
		} else {
			symbols.counts[0] += word->uses;
			escapes.counts[width_of(word->value)] += word->uses;
		}
	}
	dictionary->words.count = kept;
	vec_sort(&dictionary->words, commonest_first);
	map_clear(&dictionary->symbols);
	for (uint32_t i = 0; i < kept; i++) {
		map_put(&dictionary->symbols, dictionary->words.items[i].value, i + 1);
		symbols.counts[width_of(i + 1)] += dictionary->words.items[i].uses;
	}
	dictionary->order = best_order(&symbols, &dictionary->bits);
	dictionary->escape_order = best_order(&escapes, &dictionary->bits);
}

/* Writes the column with a dictionary, if that takes fewer than `plain_bits`. */
static bool write_by_dictionary(const uint64_t *values, size_t count, size_t plain_bits,
				struct buffer *out)
{
	CLEANUP(dictionary_free) struct dictionary dictionary = {0};
	dictionary_fill(&dictionary, values, count);
	if (!dictionary.words.count ||
	    dictionary.bits + 64 * dictionary.words.count + 16 >= plain_bits)
		return false;
	buffer_add_char(out, (char)(HAS_DICTIONARY | dictionary.order));
	buffer_add_char(out, (char)dictionary.escape_order);
	buffer_add_varint(out, dictionary.words.count);
	vec_for_each(word, &dictionary.words)
		buffer_add_u64(out, word->value);
	struct bit_writer bits = start_bits(out, dictionary.bits);
	for (size_t i = 0; i < count; i++) {
		uint32_t symbol = map_get(&dictionary.symbols, values[i]);
		put_number(&bits, symbol == NO_INDEX ? 0 : symbol, dictionary.order);
		if (symbol == NO_INDEX)
			put_number(&bits, values[i], dictionary.escape_order);
	}
	return true;
}

/* The code of every value of one width is value * factor + term. */
struct code_form {
	uint64_t factor, term;
	unsigned bits;
};

/* As put_number() on each, for values whose codes all fit in SURE_BITS. */
static void put_short_numbers(struct bit_writer out, const uint64_t *values, size_t count,
			      unsigned order, unsigned widest)
{
	struct code_form forms[SURE_BITS];
	for (unsigned width = 0; width <= widest; width++) {
		unsigned zeros = width > order ? width - order : 0;
		uint64_t factor = (uint64_t)2 << zeros,
			 top = zeros ? (uint64_t)1 << (width - 1) : 0;
		forms[width] = (struct code_form){factor, factor / 2 - top * factor,
						  zeros + (zeros ? width : order + 1)};
	}
	for (size_t i = 0; i < count; i++) {
		const struct code_form *form = &forms[63 ^ __builtin_clzll(2 * values[i] + 1)];
		put_bits(&out, values[i] * form->factor + form->term, form->bits);
	}
}

static void count_widths(const uint64_t *values, size_t count, struct widths *ret)
{
	uint64_t any = 0;
	for (size_t i = 0; i < count; i++)
		any |= values[i];
	ret->most = width_of(any);
	memset(ret->counts, 0, (ret->most + 1) * sizeof *ret->counts);
	if (!any)
		ret->counts[0] = count;
	for (size_t i = 0; any && i < count; i++)
		ret->counts[width_of(values[i])]++;
}

static void write_column(const uint64_t *values, size_t count, bool repetitive, struct buffer *out)
{
	struct widths widths;
	count_widths(values, count, &widths);
	size_t size = 0;
	unsigned order = best_order(&widths, &size);
	if (repetitive && widths.most && write_by_dictionary(values, count, size, out))
		return;
	buffer_add_char(out, (char)order);
	struct bit_writer bits = start_bits(out, size);
	if (!widths.most) {
		/* Many columns are all 0, whose code is a 1. */
		memset(bits.next, 0xff, count / 8);
		bits.next[count / 8] = (char)low_bits(0xff, count % 8);
	} else if (2 * widths.most - order < SURE_BITS) {
		put_short_numbers(bits, values, count, order, widths.most);
	} else {
		for (size_t i = 0; i < count; i++)
			put_number(&bits, values[i], order);
	}
}

void packed_write(struct packed_writer *packed, size_t rows, unsigned columns, uint32_t repetitive,
		  struct buffer *out)
{
	buffer_add_varint(out, rows);
	if (!rows)
		return;
	buffer_add_varint(out, columns);
	for (unsigned i = 0; i < columns; i++) {
		write_column(packed->columns[i].items, packed->columns[i].count,
			     repetitive >> i & 1, out);
		packed->columns[i].count = 0;
	}
}

void packed_writer_free(struct packed_writer *packed)
{
	for (size_t i = 0; i < PACKED_MAX_COLUMNS; i++)
		vec_free(&packed->columns[i]);
}

static struct column_reader open_column(struct cursor *cur)
{
	unsigned mode = cursor_u8(cur);
	struct column_reader column = {.order = mode & ~(unsigned)HAS_DICTIONARY};
	if (mode & HAS_DICTIONARY) {
		column.escape_order = cursor_u8(cur);
		column.dictionary_count = cursor_varint(cur);
		column.dictionary = cursor_take(cur, column.dictionary_count, sizeof(uint64_t));
	}
	column.size = cursor_varint(cur);
	column.bytes = cursor_take(cur, column.size, 1);
	if (column.order > MAX_ORDER || column.escape_order > MAX_ORDER)
		cur->overrun = true;
	/* A load may reach into what follows the column. */
	size_t readable = column.size + cur->left;
	if (!cur->overrun && !(mode & HAS_DICTIONARY) && readable >= sizeof(uint64_t))
		column.quick_end = 8 * (readable - sizeof(uint64_t));
	return column;
}

void packed_open(struct cursor *cur, unsigned columns, struct packed_reader *ret)
{
	*ret = (struct packed_reader){0};
	uint64_t rows = cursor_varint(cur);
	uint64_t present = rows ? cursor_varint(cur) : 0;
	for (uint64_t i = 0; i < present && !cur->overrun; i++) {
		struct column_reader column = open_column(cur);
		if (i < columns)
			ret->columns[i] = column;
	}
	if (rows && (present < columns || rows >= NO_INDEX || rows > 8 * ret->columns[0].size))
		cur->overrun = true;
	if (cur->overrun)
		*ret = (struct packed_reader){.failed = true};
	else
		ret->rows = (size_t)rows;
}

/* The next SURE_BITS bits or more. Past the end they are zeros. */
static inline uint64_t peek_bits(const struct column_reader *column)
{
	size_t byte = column->bit / 8;
	uint64_t bits = 0;
	if (byte + sizeof bits <= column->size)
		memcpy(&bits, column->bytes + byte, sizeof bits);
	else
		for (size_t i = column->size; i > byte; i--)
			bits = bits << 8 | column->bytes[i - 1];
	return bits >> column->bit % 8;
}

static uint64_t take_bits(struct column_reader *column, unsigned count)
{
	uint64_t bits = low_bits(peek_bits(column), count);
	column->bit += count;
	return bits;
}

__attribute__((noinline)) static uint64_t get_long_number(struct column_reader *column,
							  unsigned order, bool *failed)
{
	unsigned zeros = 0;
	while (!take_bits(column, 1)) {
		if (++zeros + order > 64) {
			*failed = true;
			return 0;
		}
	}
	unsigned digits = zeros ? zeros + order - 1 : order;
	uint64_t value = take_bits(column, digits / 2);
	value |= take_bits(column, digits - digits / 2) << digits / 2;
	return value | (uint64_t)(zeros != 0) << digits;
}

static inline uint64_t get_number(struct column_reader *column, unsigned order, bool *failed)
{
	uint64_t bits = peek_bits(column);
	unsigned zeros = (unsigned)__builtin_ctzll(bits | (uint64_t)1 << 63);
	unsigned digits = zeros + order - (zeros != 0);
	if (zeros + 1 + digits > SURE_BITS)
		return get_long_number(column, order, failed);
	column->bit += zeros + 1 + digits;
	return low_bits(bits >> (zeros + 1), digits) | (uint64_t)(zeros != 0) << digits;
}

uint64_t packed_get_slowly(struct packed_reader *packed, unsigned column)
{
	struct column_reader *reader = &packed->columns[column];
	uint64_t value = get_number(reader, reader->order, &packed->failed);
	if (reader->dictionary) {
		if (!value)
			value = get_number(reader, reader->escape_order, &packed->failed);
		else if (value <= reader->dictionary_count)
			memcpy(&value, reader->dictionary + (value - 1) * sizeof value,
			       sizeof value);
		else
			packed->failed = true;
	}
	if (reader->bit > 8 * reader->size)
		packed->failed = true;
	return value;
}
