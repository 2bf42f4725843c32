/* What a page's data needs beyond json.h. */
#include "query/html/page_json.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_TEXT = 1000 }; /* bytes; generated code can have lines of any length */

void json_printable(struct json *json, const char *key, const char *text)
{
	CLEANUP(buffer_free) struct buffer printable = {0};
	if (text)
		buffer_add_printable(&printable, text);
	json_string(json, key, text ? buffer_text(&printable) : NULL);
}

void json_printables(struct json *json, const char *key, const char *const *texts, size_t count)
{
	json_open_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_printable(json, NULL, texts[i]);
	json_close_array(json);
}

void json_rounded(struct json *json, const char *key, double value, int decimals)
{
	AUTO_FREE char *digits = xasprintf("%.*f", decimals, value);
	json_number(json, key, strtod(digits, NULL));
}

void json_exact(struct json *json, double value)
{
	assert(isfinite(value));
	AUTO_FREE char *digits = xasprintf("%.17g", value);
	json_piece(json, digits, strlen(digits));
}

struct json json_piece_writer(struct buffer *text)
{
	/* Deep enough that no value starts a line of its own. */
	return (struct json){.text = text, .depth = 8, .needs_comma = text->size > 0};
}

void json_piece(struct json *json, const char *piece, size_t size)
{
	if (json->needs_comma)
		buffer_add_char(json->text, ',');
	buffer_add(json->text, piece, size);
	json->needs_comma = true;
}

const char *page_text(struct arena *arena, const char *text)
{
	size_t length = strnlen(text, LONGEST_TEXT);
	if (!text[length])
		return text;
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return arena_printf(arena, "%.*s...", (int)length, text);
}
