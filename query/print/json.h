/* The syntax of JSON, valid for any bytes and any number. Verbs write it through document.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Set `text` and zero the rest. Closing the outermost value adds a newline. */
struct json {
	struct buffer *text;
	unsigned depth;
	bool needs_comma;
};

/* `key` is the member's name, or NULL inside an array and for the outermost value. */
void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

/* NULL gives null. Invalid UTF-8 becomes U+FFFD. Controls and "</", "<!" are escaped. */
void json_string(struct json *json, const char *key, const char *value);
/* Up to six decimals. NAN and the infinities give null. */
void json_number(struct json *json, const char *key, double value);
void json_count(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* 16 hex digits. */
void json_id(struct json *json, const char *key, uint64_t id);
