/*
 * Where functions are filed in LMDB. By their hashes, the few that a further run brings would land
 * all over the tree, and LMDB would copy a page for each. So each change files its functions
 * together, under a batch number that only LMDB's key has, between the module's key and the hash.
 */
#pragma once

#include "base/map.h"
#include "store/database.h"

/* What one transaction has seen. Starts zeroed. */
struct shelf {
	struct map batches;	 /* of the functions that are there */
	struct map next_batches; /* by the key of each module that has been scanned */
};

/* Sets `*ret` to the key in LMDB that a record has, or would get. Only a function's differs. */
[[nodiscard]] struct error *shelf_locate(struct shelf *shelf, struct database *database,
					 const struct key *key, struct key *ret);

/* The record's own key, for a key in LMDB. */
struct key shelf_record_key(const struct key *filed);

/* Forgets all, and leaves the shelf ready for use. */
void shelf_free(struct shelf *shelf);
