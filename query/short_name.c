/* Shortens a C++ or Rust name by what matters least. */
#include "query/short_name.h"

#include <string.h>

#include "base/text.h"
#include "query/output.h"

static bool is_word_character(char character)
{
	char lower = (char)(character | 0x20);
	return (lower >= 'a' && lower <= 'z') || (character >= '0' && character <= '9') ||
	       character == '_';
}

/* The `>` that closes the `<` at `open`, or NULL. */
static const char *closing_bracket(const char *open)
{
	size_t depth = 0;
	for (const char *at = open; *at; at++) {
		if (*at == '<')
			depth++;
		else if (*at == '>' && at[-1] != '-' && --depth == 0)
			return at;
	}
	return NULL;
}

/* Arguments follow a word, which tells them from Rust's `<T as Trait>`; `operator<` has none. */
static char *without_arguments(struct arena *arena, const char *text)
{
	char *copy = ARENA_NEW(arena, char, strlen(text) + 1), *end = copy;
	for (const char *at = text; *at; at++) {
		bool opens = *at == '<' && at > text && is_word_character(at[-1]) &&
			     !text_ends_with(copy, "operator");
		const char *close = opens ? closing_bracket(at) : NULL;
		*end++ = *at;
		if (close)
			at = close - 1;
	}
	return copy;
}

/* Replaces the outermost scope by "..". False if there is none. */
static bool drop_scope(char *text)
{
	char *colons = strstr(text, "::"), *start = colons;
	if (!colons)
		return false;
	while (start > text && start[-1] != ' ')
		start--;
	memmove(start + 2, colons + 2, strlen(colons + 2) + 1);
	start[0] = start[1] = '.';
	return true;
}

const char *short_name(struct arena *arena, const char *text, size_t width)
{
	if (output_width_of(text) <= width)
		return text;
	char *shorter = without_arguments(arena, text);
	while (output_width_of(shorter) > width && drop_scope(shorter))
		continue;
	return shorter;
}
