/*
 * Opens a database and looks things up. Every key that is read was named by a record read before,
 * starting from the catalog, so that one that damage has hidden is noticed.
 */
#include <assert.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/internal.h"

bool store_exists(const char *dir)
{
	AUTO_FREE char *path = xasprintf("%s/data.mdb", dir);
	struct stat status;
	return *dir && stat(path, &status) == 0;
}

struct error *store_attach(const char *dir, enum database_use use, bool may_create,
			   struct warnings *warnings, struct store **ret)
{
	CLEANUP(store_closep) struct store *store = xcalloc(1, sizeof *store);
	store->dir = xstrdup(dir);
	store->warnings = warnings;
	TRY(database_open(dir, use, warnings, &store->database));
	if (database_fd(store->database) < 0 && !may_create)
		return error_new("%s: no database here; make one with "
				 "hsdb ingest FILE --tag TAG, or give another with --db",
				 dir);
	*ret = STEAL(store);
	return NULL;
}

struct error *store_open(const char *dir, enum store_access access, struct warnings *warnings,
			 struct store **ret)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_attach(dir, access == STORE_READ ? DATABASE_READ : DATABASE_WRITE,
			 access == STORE_CREATE, warnings, &store));
	assert(store);
	TRY(store_need_catalog(store));
	if (access != STORE_READ)
		TRY(store_need_known_format(store));
	*ret = STEAL(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	database_close(store->database);
	catalog_free(&store->catalog);
	map_free(&store->released.modules);
	salvage_free(&store->salvage);
	buffer_free(&store->record);
	buffer_free(&store->payload);
	vec_free(&store->chains);
	free(store->dir);
	free(store);
}

struct error *store_seek(struct store *store, const struct key *from, struct key *found)
{
	if (!store->salvaging)
		return database_seek(store->database, from, found, &store->record);
	size_t index = salvage_find(&store->salvage, from);
	found->size = 0;
	if (index < store->salvage.records.count) {
		*found = store->salvage.records.items[index].key;
		salvage_read(&store->salvage, &store->salvage.records.items[index], &store->record);
	}
	return NULL;
}

struct error *store_has_sound(struct store *store, const struct key *key, bool *ret)
{
	struct key found;
	TRY(store_seek(store, key, &found));
	*ret = key_compare(&found, key) == 0 && record_is_sound_for(key, &store->record);
	return NULL;
}

struct error *store_missing(struct store *store, struct key key)
{
	return database_damaged(store->database, "%s is missing or unreadable", key_describe(&key));
}

static struct error *unseal(struct store *store, const struct key *key)
{
	if (record_unseal(key, &store->record, &store->payload))
		return NULL;
	return database_damaged(store->database, "%s fails its checksum", key_describe(key));
}

struct error *store_fetch(struct store *store, struct key key)
{
	struct key found;
	TRY(store_seek(store, &key, &found));
	return key_compare(&found, &key) == 0 ? unseal(store, &key) : store_missing(store, key);
}

struct error *store_malformed(struct store *store, struct key key)
{
	return database_damaged(store->database, "%s is malformed", key_describe(&key));
}

static struct error *too_new(const struct store *store, uint64_t version, const char *verb)
{
	return error_new("%s: the database has format %llu, and this hsdb %s formats up to %d; "
			 "use a newer hsdb",
			 store->dir, (unsigned long long)version, verb, FORMAT_VERSION);
}

/* Whether LMDB's file holds nothing that hsdb wrote. */
static bool is_foreign(const struct store *store)
{
	CLEANUP(salvage_free) struct salvage salvage = {0};
	salvage_scan(database_fd(store->database), 1, &salvage);
	return !salvage.records.count;
}

static struct error *read_catalog(struct store *store)
{
	struct key key = catalog_key(), found;
	TRY(store_seek(store, &key, &found));
	bool is_there = key_compare(&found, &key) == 0;
	if (!is_there && database_fd(store->database) < 0) {
		catalog_free(&store->catalog);
		store->catalog.read_version = READ_VERSION;
		store->catalog.write_version = FORMAT_VERSION;
		return NULL;
	}
	if (!record_is_sound_for(&key, &store->record) && is_foreign(store))
		return error_new(
			"%s: an LMDB database, but not one of hsdb's; give another with --db",
			store->dir);
	TRY(is_there ? unseal(store, &key) : store_missing(store, key));
	if (!catalog_decode(&store->payload, &store->catalog))
		return store_malformed(store, key);
	if (store->catalog.read_version > FORMAT_VERSION)
		return too_new(store, store->catalog.read_version, "reads");
	/* Every commit rewrites the catalog, so an older one is in a page that was freed. */
	if (store->catalog.transaction < database_last_commit(store->database))
		return database_damaged(store->database, "the list of runs is out of date");
	return NULL;
}

struct error *store_need_catalog(struct store *store)
{
	if (!store->has_catalog)
		TRY(read_catalog(store));
	store->has_catalog = true;
	return NULL;
}

void store_forget(struct store *store)
{
	store->has_catalog = false;
	store->released.any = store->released.all_modules = false;
	map_clear(&store->released.modules);
}

struct error *store_need_known_format(const struct store *store)
{
	uint64_t version = store->catalog.write_version;
	return version > FORMAT_VERSION ? too_new(store, version, "changes, copies or verifies")
					: NULL;
}

struct error *store_find(struct store *store, const char *tag, struct catalog_entry **ret)
{
	TRY(store_need_catalog(store));
	*ret = catalog_find(&store->catalog, tag);
	if (*ret)
		return NULL;
	struct suggestion suggestion = {.typed = tag};
	vec_for_each(entry, &store->catalog.entries)
		suggestion_offer(&suggestion, entry->tag);
	if (suggestion.best)
		return error_new("%s: no run is tagged '%s'; did you mean '%s'?", store->dir, tag,
				 suggestion.best);
	return error_new("%s: no run is tagged '%s'; hsdb list shows the tags", store->dir, tag);
}

struct error *store_has_run(struct store *store, const char *tag, bool *ret)
{
	TRY(store_need_catalog(store));
	*ret = catalog_find(&store->catalog, tag) != NULL;
	return NULL;
}

struct error *store_require_run(struct store *store, const char *tag)
{
	struct catalog_entry *entry;
	return store_find(store, tag, &entry);
}

struct error *store_read_header(struct store *store, const struct catalog_entry *entry,
				struct stored_run **ret)
{
	struct key key = run_key(entry->sequence, entry->header);
	TRY(store_fetch(store, key));
	*ret = header_decode(&store->payload);
	return *ret ? NULL : store_malformed(store, key);
}

struct error *store_read_manifest(struct store *store, const struct stored_recording *recording,
				  struct arena *arena, const struct module_listing **ret)
{
	struct key key = manifest_key(recording->manifest);
	TRY(store_fetch(store, key));
	if (!manifest_decode(&store->payload, recording->module_count, arena, ret))
		return store_malformed(store, key);
	return NULL;
}

struct error *store_read_functions(struct store *store, uint64_t module_key,
				   struct function_set *set)
{
	for (struct key from = pack_key(module_key, 0), key;; from = key_after(&key)) {
		TRY(store_seek(store, &from, &key));
		if (!key.size || key.bytes[0] != KEY_PACK || key_first_number(&key) != module_key)
			return NULL;
		if (record_unseal(&key, &store->record, &store->payload) &&
		    !pack_decode(&store->payload, set))
			return store_malformed(store, key);
	}
}

struct error *store_headers(struct store *store, struct run_headers *ret)
{
	TRY(store_need_catalog(store));
	vec_for_each(entry, &store->catalog.entries) {
		struct stored_run *header;
		TRY(store_read_header(store, entry, &header));
		vec_push(&ret->runs, &header->run);
	}
	return NULL;
}

struct error *store_header(struct store *store, const char *tag, struct run **ret)
{
	struct catalog_entry *entry;
	TRY(store_find(store, tag, &entry));
	struct stored_run *header;
	TRY(store_read_header(store, entry, &header));
	*ret = &header->run;
	return NULL;
}

void run_headers_free(struct run_headers *headers)
{
	vec_for_each(run, &headers->runs)
		run_destroy(*run);
	vec_free(&headers->runs);
}

struct error *store_read_chains(struct store *store, uint64_t event_hash, uint64_t low,
				uint64_t high)
{
	store->chains.count = 0;
	for (uint64_t next = low;;) {
		struct key from = chunk_key(event_hash, next), found;
		TRY(store_seek(store, &from, &found));
		struct id_span span = {.last = key_last_number(&found)};
		struct key key = chunk_key(event_hash, span.last);
		TRY(key_compare(&found, &key) == 0 ? unseal(store, &key)
						   : store_missing(store, key));
		if (!chunk_decode(&store->payload, high, &span, &store->chains))
			return store_malformed(store, key);
		if (next == low ? span.first > next : span.first != next)
			return store_missing(store, key);
		if (span.last >= high)
			return NULL;
		next = span.last + 1;
	}
}

static const struct stored_recording *recording_of(struct event_ref ref)
{
	return &((const struct stored_run *)ref.header)->recordings[ref.profile];
}

static struct error *read_chains_of(struct store *store, struct event_ref ref, uint64_t low,
				    uint64_t high)
{
	const struct stored_recording *recording = recording_of(ref);
	store->chains.count = 0;
	if (!recording->profile.events[ref.event].chain_count)
		return NULL;
	return store_read_chains(store, recording->event_hashes[ref.event], low, high);
}

struct error *store_chain_total(struct store *store, struct event_ref ref, uint64_t id,
				struct chain_total *ret)
{
	*ret = (struct chain_total){0};
	TRY(read_chains_of(store, ref, id, id));
	vec_for_each(chain, &store->chains) {
		if (chain->id == id) {
			ret->events += chain->events;
			ret->count += chain->count;
			timing_add(&ret->cycles, &chain->cycles);
		}
	}
	return NULL;
}

struct error *store_chain_counts(struct store *store, struct event_ref ref, struct arena *arena,
				 const struct chain **ret, size_t *count)
{
	TRY(read_chains_of(store, ref, 0, UINT64_MAX));
	*ret = ARENA_COPY_VEC(arena, &store->chains);
	*count = store->chains.count;
	return NULL;
}

struct error *store_chain_ids(struct store *store, struct event_ref ref, uint64_t low,
			      uint64_t high, chain_id_vec *ids)
{
	TRY(read_chains_of(store, ref, low, high));
	vec_for_each(chain, &store->chains)
		if (chain->id >= low && (chain == store->chains.items || chain->id != chain[-1].id))
			vec_push(ids, chain->id);
	return NULL;
}

struct error *store_function_totals(struct store *store, struct event_ref ref,
				    function_total_vec *totals)
{
	const struct stored_recording *recording = recording_of(ref);
	struct key key = event_key(recording->event_hashes[ref.event], PART_FUNCTIONS);
	TRY(store_fetch(store, key));
	if (!function_totals_decode(&store->payload, recording->module_count, totals))
		return store_malformed(store, key);
	bool renumbered = false;
	vec_for_each(total, totals) {
		renumbered |= total->module != recording->run_modules[total->module];
		total->module = recording->run_modules[total->module];
	}
	if (renumbered)
		function_totals_fold(totals);
	return NULL;
}
