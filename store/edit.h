/* One change to the runs of a database: what ingest, rm, rename and merge have in common. */
#pragma once

#include "store/internal.h"

typedef VEC(struct key) key_vec;

struct edit {
	/* Called under the write lock, perhaps more than once, with `store->catalog` read afresh.
	 */
	struct error *(*apply)(struct store *store, void *context);
	void *context;
	const key_vec *keys; /* that it may put, beside headers; NULL for none */
	size_t bytes;	     /* about their records' size */
	const char *tag;     /* the one run that it writes, or NULL if there may be more */
	bool sweeps;	     /* it may leave records that no run uses */
};

[[nodiscard]] struct error *edit_commit(struct store *store, const struct edit *edit);

/* The `confirm` step of every change; `store` is the context. */
struct error *edit_confirm(void *store);

/* Whether the key is there with a sound record. */
[[nodiscard]] struct error *edit_has(struct store *store, const struct key *key, bool *ret);

/* Appends the keys of a recording's manifest, functions and sources. */
[[nodiscard]] struct error *
recording_code_keys(struct store *store, const struct stored_recording *recording, key_vec *keys);

/* The rest is for `apply`. */

[[nodiscard]] struct error *edit_put(struct store *store, const struct key *key,
				     const struct buffer *record);

/* Fails for a tag that is not allowed. */
[[nodiscard]] struct error *tag_check(const char *tag);
struct error *tag_taken(const struct store *store, const char *tag);

/* Writes `*header`, with its sequence and generation set, for `entry`, or as a new run for NULL. */
[[nodiscard]] struct error *edit_write_header(struct store *store, struct catalog_entry *entry,
					      struct stored_run *header);

/*
 * Writes the run `addition`, whose meta may be in any order, by `mode`. A recording that the run
 * would hold twice is an error, or with `repeats` is left out and flagged there, by its index.
 */
[[nodiscard]] struct error *edit_add_run(struct store *store, const struct stored_run *addition,
					 enum put_mode mode, bool *repeats);
