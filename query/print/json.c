/* Writes JSON. Members of the outermost object, and items of its arrays, start a line each. */
#include "query/print/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum { DEEPEST_ON_OWN_LINE = 2 };

static void add_quoted(struct buffer *out, const char *text)
{
	buffer_add_char(out, '"');
	const char *plain = text;
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		uint32_t point = (unsigned char)*text;
		length = point < 0x80 ? 1 : utf8_decode(text, left, &point);
		bool is_quoted = point == '"' || point == '\\';
		bool is_coded = point < ' ' || (point >= 0x7f && point < 0xa0) || point == 0x2028 ||
				point == 0x2029 || point == 0xfffd ||
				(point == '<' && (text[1] == '/' || text[1] == '!'));
		if (!is_quoted && !is_coded)
			continue;
		buffer_add(out, plain, (size_t)(text - plain));
		plain = text + length;
		if (is_quoted)
			buffer_printf(out, "\\%c", *text);
		else
			buffer_printf(out, "\\u%04" PRIx32, point);
	}
	buffer_add(out, plain, (size_t)(text - plain));
	buffer_add_char(out, '"');
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		buffer_add_char(json->text, ',');
	if (json->depth == 1 || (json->depth == DEEPEST_ON_OWN_LINE && !key)) {
		buffer_add_char(json->text, '\n');
		buffer_add_repeated(json->text, ' ', json->depth);
	}
	if (key) {
		add_quoted(json->text, key);
		buffer_add_char(json->text, ':');
	}
	json->needs_comma = true;
}

static void open_container(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	buffer_add_char(json->text, bracket);
	json->depth++;
	json->needs_comma = false;
}

static void close_container(struct json *json, char bracket)
{
	json->needs_comma = --json->depth > 0;
	if (!json->depth)
		buffer_add_char(json->text, '\n');
	buffer_add_char(json->text, bracket);
	if (!json->depth)
		buffer_add_char(json->text, '\n');
}

void json_open_object(struct json *json, const char *key)
{
	open_container(json, key, '{');
}

void json_close_object(struct json *json)
{
	close_container(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
	open_container(json, key, '[');
}

void json_close_array(struct json *json)
{
	close_container(json, ']');
}

void json_null(struct json *json, const char *key)
{
	begin_value(json, key);
	buffer_add_text(json->text, "null");
}

void json_string(struct json *json, const char *key, const char *value)
{
	if (!value) {
		json_null(json, key);
		return;
	}
	begin_value(json, key);
	add_quoted(json->text, value);
}

void json_number(struct json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json_null(json, key);
		return;
	}
	begin_value(json, key);
	struct buffer *out = json->text;
	buffer_printf(out, "%.6f", fabs(value) <= 5e-7 ? 0 : value);
	while (out->data[out->size - 1] == '0')
		out->size--;
	if (out->data[out->size - 1] == '.')
		out->size--;
}

void json_count(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	buffer_printf(json->text, "%" PRIu64, value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	buffer_add_text(json->text, value ? "true" : "false");
}

void json_id(struct json *json, const char *key, uint64_t id)
{
	begin_value(json, key);
	buffer_printf(json->text, "\"%016" PRIx64 "\"", id);
}
