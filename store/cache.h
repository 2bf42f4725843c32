/*
 * What was worked out from two runs, kept so that it need not be again. Each entry is a file in the
 * database's folder `cache`, so readers add to it beside a writer, and any of it may be deleted.
 */
#pragma once

#include "base/buffer.h"
#include "store/store.h"

struct cache_key {
	const struct run *headers[2]; /* they count by what they hold, not by tag or place */
	uint64_t question;	      /* a hash of what was asked of them */
};

/* Replaces `*payload`, or returns false for an entry that is missing or damaged. */
[[nodiscard]] bool store_cache_get(const struct store *store, const struct cache_key *key,
				   struct buffer *payload);

/* False if it could not be kept, as in a read-only database. Any thread may call these two. */
bool store_cache_put(const struct store *store, const struct cache_key *key,
		     const struct buffer *payload);

/* Deletes the entries of runs that the database no longer has. It must not be open. */
void store_cache_sweep(const char *dir);
