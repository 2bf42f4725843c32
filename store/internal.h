/* What the files behind store.h and upkeep.h share. */
#pragma once

#include "store/codec/catalog.h"
#include "store/codec/code_codec.h"
#include "store/codec/header.h"
#include "store/codec/pack.h"
#include "store/codec/table_codec.h"
#include "store/lmdb/database.h"
#include "store/lmdb/salvage.h"
#include "store/store.h"

/* What the change under way has removed or replaced. */
struct released {
	bool any, all_modules;
	struct map modules; /* a set of keys */
};

struct store {
	char *dir;
	struct database *database;
	struct warnings *warnings;
	struct catalog catalog; /* of the snapshot, or of the change under way */
	bool has_catalog, has_salvage;
	bool leaves_out_calls;
	bool salvaging; /* reads go to `salvage`, not to LMDB */
	struct salvage salvage;
	struct buffer record, payload; /* of the latest read */
	chain_vec chains;	       /* of the latest chunks */
	struct released released;
};

/* store.c: reading */

/* As store_open(), but it reads nothing, so damage is no error yet. */
[[nodiscard]] struct error *store_attach(const char *dir, enum database_use use, bool may_create,
					 struct warnings *warnings, struct store **ret);
[[nodiscard]] struct error *store_need_catalog(struct store *store);
/* Forgets what was read in the transaction before. */
void store_forget(struct store *store);
/* Fails for a format that this program would lose parts of by changing or copying it. */
[[nodiscard]] struct error *store_need_known_format(const struct store *store);
[[nodiscard]] struct error *store_find(struct store *store, const char *tag,
				       struct catalog_entry **ret);

/* Sets `*found` as database_seek() does, and `store->record`. */
[[nodiscard]] struct error *store_seek(struct store *store, const struct key *from,
				       struct key *found);
/* Sets `store->record` and `store->payload`. A key that is missing is damage. */
[[nodiscard]] struct error *store_fetch(struct store *store, struct key key);
/* Whether the key is there with a sound record. */
[[nodiscard]] struct error *store_has_sound(struct store *store, const struct key *key, bool *ret);
struct error *store_missing(struct store *store, struct key key);
struct error *store_malformed(struct store *store, struct key key);

[[nodiscard]] struct error *
store_read_header(struct store *store, const struct catalog_entry *entry, struct stored_run **ret);
[[nodiscard]] struct error *store_read_manifest(struct store *store,
						const struct stored_recording *recording,
						struct arena *arena,
						const struct module_listing **ret);
/* Adds the functions of all the module's packs, less those that are damaged. */
[[nodiscard]] struct error *store_read_functions(struct store *store, uint64_t module_key,
						 struct function_set *set);
/* Sets `store->chains` to those of the chunks from `low`'s on, up to the id `high`. */
[[nodiscard]] struct error *store_read_chains(struct store *store, uint64_t event_hash,
					      uint64_t low, uint64_t high);

/* load.c */

[[nodiscard]] struct error *store_load_entry(struct store *store, const struct catalog_entry *entry,
					     struct run **ret);
