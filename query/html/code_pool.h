/*
 * The texts and listings of a page, each stored once. Listings hold no addresses, and line numbers
 * apart from code, so that most of them survive a new build. model.js describes their form.
 */
#pragma once

#include "base/intern.h"
#include "query/print/json.h"
#include "query/view/listing.h"

/* Starts zeroed. All but the texts are pieces of JSON. */
struct code_pool {
	struct intern texts, shapes, ranges, paths;
};

/* Writes the index of a text, which is made printable; or null for NULL. */
void code_pool_text_json(struct code_pool *pool, struct json *json, const char *text);

/* The index of a chain's listing. */
uint32_t code_pool_path(struct code_pool *pool, uint64_t id, const struct listing *listing);

/* Writes the members "texts", "shapes", "ranges" and "paths". */
void code_pool_json(const struct code_pool *pool, struct json *json);
void code_pool_free(struct code_pool *pool);

/* Like json_string(), with control characters and direction overrides spelled out. */
void json_printable(struct json *json, const char *key, const char *text);

/* A writer of values that go inside others, after any that `text` has. */
struct json json_piece_writer(struct buffer *text);

/* Writes an array's next value, which is JSON already. */
void json_piece(struct json *json, const char *piece, size_t size);
