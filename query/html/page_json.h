/* What a page's data needs beyond json.h. */
#pragma once

#include "base/arena.h"
#include "query/print/json.h"

/* Like json_string(), with control characters and direction overrides spelled out. */
void json_printable(struct json *json, const char *key, const char *text);
void json_printables(struct json *json, const char *key, const char *const *texts, size_t count);

/*
 * A figure is rounded once, so that it reads as on the command line. That is here, by printf, or
 * else in the page, which then needs every digit.
 */
void json_rounded(struct json *json, const char *key, double value, int decimals);
void json_exact(struct json *json, double value);

/* A writer of values that go inside others, after any that `text` has. */
struct json json_piece_writer(struct buffer *text);

/* Writes an array's next value, or an object's next members, which are JSON already. */
void json_piece(struct json *json, const char *piece, size_t size);

/* `text`, or its start if it is too long for a page. */
const char *page_text(struct arena *arena, const char *text);
