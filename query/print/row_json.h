/* The objects that several commands' JSON holds. */
#pragma once

#include "query/stats/verdict.h"
#include "query/view/site.h"

/* Chains or blocks of one view that stand in one row, and their total. */
struct members {
	const uint32_t *indices; /* in the view's table, hottest first */
	size_t count;		 /* 0 if the run has none */
	struct amount amount;
};

/* These write null for no members. `marks` may be NULL. */
void chain_json(struct json *json, const char *key, const struct view *view,
		const struct members *chains, const struct edit_marks *marks);
void block_json(struct json *json, const char *key, const struct view *view,
		const struct members *blocks, const struct edit_marks *marks);

/* A BLOCK's "symbol": "[unknown]" where there is none. */
const char *block_symbol(const struct view_block *block);

/* The member "scale". */
void scaling_json(struct json *json, const struct scaling *scaling);
