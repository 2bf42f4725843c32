/* Records that the database lacks, compressed and ready to be written. */
#pragma once

#include "store/internal.h"

struct sealed {
	struct key key;
	struct buffer record;
};

/* Starts zeroed. */
struct batch {
	VEC(struct sealed) records;
	size_t bytes, thorough_bytes;
};

/* Adds a record, unless the database has a sound one with this key. */
[[nodiscard]] struct error *batch_add(struct store *store, struct batch *batch, struct key key,
				      const void *payload, size_t size);

/* Adds packs of all of `functions`, or of those that no sound pack in the database has. */
[[nodiscard]] struct error *batch_add_packs(struct store *store, struct batch *batch,
					    uint64_t module_key,
					    const struct function_set *functions);
[[nodiscard]] struct error *batch_add_new_functions(struct store *store, struct batch *batch,
						    uint64_t module_key,
						    const struct function_set *functions);

/* For use inside a change. */
[[nodiscard]] struct error *batch_write(struct store *store, struct batch *batch);

/* Leaves the batch ready for use. */
void batch_free(struct batch *batch);
