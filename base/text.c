/* Small jobs on strings. */
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd, LONGEST_COMPARED = 128 };

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

int text_compare(const char *left, const char *right)
{
	if (left == right)
		return 0;
	return left && right ? strcmp(left, right) : left ? 1 : -1;
}

bool text_equal(const char *left, const char *right)
{
	return text_compare(left, right) == 0;
}

size_t byte_order_mark_size(const char *text, size_t size)
{
	return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

char *take_line(char **rest)
{
	for (char *line; (line = strsep(rest, "\r\n"));) {
		line += byte_order_mark_size(line, strlen(line));
		if (*line)
			return line;
	}
	return NULL;
}

const char *path_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

bool text_to_u64(const char *text, uint64_t *ret)
{
	char *end;
	errno = 0;
	*ret = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end && !errno;
}

bool text_to_double(const char *text, double *ret)
{
	char *end;
	*ret = strtod(text, &end);
	return *text && strchr("0123456789.", *text) && !strpbrk(text, "xX") && !*end &&
	       isfinite(*ret);
}

size_t utf8_decode(const char *text, size_t size, uint32_t *ret)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	*ret = bytes[0] < 0x80 ? bytes[0] : REPLACEMENT_CHARACTER;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 1;
	uint32_t point = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		point = point << 6 | (bytes[i] & 0x3fU);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		return 1;
	*ret = point;
	return length;
}

static bool is_printable(uint32_t point, size_t length)
{
	return point >= 0x20 && !(point >= 0x7f && point < 0xa0) &&
	       !(point >= 0x2028 && point <= 0x202e) && !(point >= 0x2066 && point <= 0x2069) &&
	       !(point == REPLACEMENT_CHARACTER && length == 1);
}

void buffer_add_printable(struct buffer *buffer, const char *text)
{
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		uint32_t point;
		length = utf8_decode(text, left, &point);
		if (is_printable(point, length))
			buffer_add(buffer, text, length);
		else
			for (size_t i = 0; i < length; i++)
				buffer_printf(buffer, "\\x%02x", (unsigned char)text[i]);
	}
}

const char *shell_word(struct arena *arena, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
	if (*word && !word[strspn(word, plain)])
		return word;
	CLEANUP(buffer_free) struct buffer quoted = {0};
	buffer_add_char(&quoted, '\'');
	for (size_t left = strlen(word), length; left; word += length, left -= length) {
		uint32_t point;
		length = utf8_decode(word, left, &point);
		if (point == '\'')
			buffer_add_text(&quoted, "'\\''");
		else if (is_printable(point, length))
			buffer_add(&quoted, word, length);
		else
			for (size_t i = 0; i < length; i++)
				buffer_printf(&quoted, "'$'\\%03o''", (unsigned char)word[i]);
	}
	return arena_printf(arena, "%s'", buffer_text(&quoted));
}

/* The main blocks only: wcwidth() would tie the output to the locale. */
static size_t character_width(uint32_t point)
{
	static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
					   {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
					   {0x20000, 0x3fffd}};
	if (point < 0x300)
		return 1;
	for (size_t i = 0; i < ARRAY_COUNT(wide); i++)
		if (point >= wide[i][0] && point <= wide[i][1])
			return 2;
	return point < 0x370 ? 0 : 1;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		uint32_t point;
		length = utf8_decode(text, left, &point);
		width += character_width(point);
	}
	return width;
}

static bool same_letter(char left, char right)
{
	int lower = left | 0x20;
	return left == right || (lower >= 'a' && lower <= 'z' && lower == (right | 0x20));
}

/* Insertions, deletions, replacements and swaps of neighbours; case is ignored. */
static size_t edit_distance(const char *left, size_t rows, const char *right, size_t columns)
{
	size_t table[3][LONGEST_COMPARED + 1] = {{0}};
	for (size_t j = 0; j <= columns; j++)
		table[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		size_t *row = table[i % 3];
		const size_t *above = table[(i + 2) % 3], *two_above = table[(i + 1) % 3];
		row[0] = i;
		for (size_t j = 1; j <= columns; j++) {
			size_t replace = above[j - 1] + !same_letter(left[i - 1], right[j - 1]);
			size_t shift = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(replace, shift);
			if (i > 1 && j > 1 && left[i - 1] == right[j - 2] &&
			    left[i - 2] == right[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return table[rows % 3][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed), length = strlen(candidate);
	size_t allowed = MIN(1 + typed / 4, 3), distance = SIZE_MAX;
	if (typed <= LONGEST_COMPARED && length <= LONGEST_COMPARED)
		distance = edit_distance(suggestion->typed, typed, candidate, length);
	if (distance > allowed) {
		/* A word that holds the typed one is offered too, after any close spelling. */
		if (typed < 3 || !strstr(candidate, suggestion->typed))
			return;
		distance = allowed + 1 + length - typed;
	}
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
