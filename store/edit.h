/* One change to the runs of a database: what ingest, rm, rename and merge have in common. */
#pragma once

#include "store/internal.h"

struct edit {
	/*
	 * Called under the write lock, perhaps more than once, with `store->catalog` read afresh.
	 */
	struct error *(*apply)(struct store *store, void *context);
	void *context;
	size_t bytes; /* about what it will put */
	/*
	 * To check only the pages that it touches: the one run that it writes, releasing none, and
	 * the keys that it puts beside that run's header. With no tag, all pages are checked.
	 */
	const char *tag;
	const struct key *keys;
	size_t key_count;
};

[[nodiscard]] struct error *edit_commit(struct store *store, const struct edit *edit);

/* The `confirm` step of every change; `store` is the context. */
struct error *edit_confirm(void *store);

/* Fails for a tag that is not allowed. */
[[nodiscard]] struct error *tag_check(const char *tag);
struct error *tag_taken(const struct store *store, const char *tag);

/*
 * For `apply`: writes `*header`, with its sequence and generation set, for `entry`, or as a new run
 * for NULL.
 */
[[nodiscard]] struct error *edit_write_header(struct store *store, struct catalog_entry *entry,
					      struct stored_run *header);

/*
 * For `apply`: writes the run `addition`, whose meta may be in any order, by `mode`. A recording
 * that the run would hold twice is an error, or with `repeats` is left out and flagged there, by
 * its index.
 */
[[nodiscard]] struct error *edit_add_run(struct store *store, const struct stored_run *addition,
					 enum put_mode mode, bool *repeats);
