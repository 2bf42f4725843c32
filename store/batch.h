/* Records that the database lacks, compressed and ready to be written. */
#pragma once

#include "store/internal.h"

struct sealed {
	struct key key;
	struct buffer record; /* the plain payload until the batch is sealed */
};

/* Starts zeroed. */
struct write_batch {
	VEC(struct sealed) records;
	size_t sealed_count;
	size_t bytes;	    /* of those sealed */
	size_t loose_bytes; /* of the payloads that thorough compression would shorten */
};

/* Adds a record, unless the database has a sound one with this key. */
[[nodiscard]] struct error *batch_add(struct store *store, struct write_batch *batch,
				      struct key key, const void *payload, size_t size);

/* Adds packs of all of `functions`, or of those that no sound pack in the database has. */
[[nodiscard]] struct error *batch_add_packs(struct store *store, struct write_batch *batch,
					    uint64_t module_key,
					    const struct function_set *functions);
[[nodiscard]] struct error *batch_add_new_functions(struct store *store, struct write_batch *batch,
						    uint64_t module_key,
						    const struct function_set *functions);

/* Compresses the records added since the last call. */
void batch_seal(struct write_batch *batch, unsigned threads);

/* Seals what is left. For use inside a change. */
[[nodiscard]] struct error *batch_write(struct store *store, struct write_batch *batch);

/* Leaves the batch ready for use. */
void batch_free(struct write_batch *batch);
