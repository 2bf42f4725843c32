/*
 * The texts and listings of a page, each stored once. Listings hold no addresses, and line numbers
 * apart from code, so that most of them survive a new build. model.js describes their form.
 */
#pragma once

#include "base/intern.h"
#include "query/html/page_json.h"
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
