/* Shortens a C++ or Rust name by what matters least. */
#include "query/print/short_name.h"

#include <string.h>

#include "base/text.h"
#include "query/print/output.h"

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

/* The length of "operator<<" or the like at `at`, whose signs are no brackets; or 0. */
static size_t operator_length(const char *at)
{
	static const char word[] = "operator";
	return text_starts_with(at, word) ? strlen(word) + strspn(at + strlen(word), "<=>-") : 0;
}

/* Arguments follow a word or "operator<< ", which tells them from Rust's `<T as Trait>`. */
static bool opens_arguments(const char *text, const char *at)
{
	if (*at != '<' || at == text)
		return false;
	return is_word_character(at[-1]) || (at[-1] == ' ' && at - text > 1 && at[-2] == '<');
}

static char *fold_arguments(struct arena *arena, const char *text, bool keep_outermost)
{
	static const char folded[] = "<..>";
	char *copy = ARENA_NEW(arena, char, strlen(text) + 1), *end = copy;
	const char *kept_until = text;
	for (const char *at = text; *at;) {
		const char *close = opens_arguments(text, at) ? closing_bracket(at) : NULL;
		if (close && keep_outermost && at >= kept_until) {
			kept_until = close;
		} else if (close && (size_t)(close - at) >= strlen(folded)) {
			end = stpcpy(end, folded);
			at = close + 1;
			continue;
		}
		size_t length = MAX(operator_length(at), 1);
		end = mempcpy(end, at, length);
		at += length;
	}
	return copy;
}

const char *fold_templates(struct arena *arena, const char *text, size_t width)
{
	if (!text || output_width_of(text) <= width)
		return text;
	const char *folded = fold_arguments(arena, text, true);
	return output_width_of(folded) <= width ? folded : fold_arguments(arena, text, false);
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
	char *shorter = arena_strdup(arena, fold_templates(arena, text, width));
	while (output_width_of(shorter) > width && drop_scope(shorter))
		continue;
	return shorter;
}
