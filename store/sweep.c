/* Mark and sweep. Reference counts would be faster, but one wrong count would delete live data. */
#include "store/sweep.h"

#include "base/hash.h"
#include "store/batch.h"

void sweep_release(struct store *store, const struct catalog_entry *entry)
{
	CLEANUP(header_destroyp) struct stored_run *header = NULL;
	CLEANUP(error_destroyp) struct error *damage = store_read_header(store, entry, &header);
	store->released.any = true;
	store->released.all_modules |= !header;
	for (size_t m = 0; header && m < header->run.module_count; m++)
		map_put(&store->released.modules, header->run.modules[m].key, 1);
}

static bool may_have_unused_functions(const struct store *store, uint64_t module_key)
{
	return store->released.all_modules ||
	       map_get(&store->released.modules, module_key) != NO_INDEX;
}

/* Two things with one mark only keep one of them for longer. */
static uint64_t key_mark(struct key key)
{
	bool by_prefix = key.bytes[0] == KEY_EVENT || key.bytes[0] == KEY_PACK;
	return hash_bytes(key.bytes, by_prefix ? MIN(key.size, KEY_PREFIX_SIZE) : key.size);
}

static uint64_t function_mark(uint64_t module_key, uint64_t hash)
{
	return hash ^ module_key;
}

static struct error *mark_recording(struct store *store, const struct stored_recording *recording,
				    struct map *used)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct module_listing *listings;
	TRY(store_read_manifest(store, recording, &arena, &listings));
	map_put(used, key_mark(manifest_key(recording->manifest)), 1);
	for (size_t m = 0; m < recording->module_count; m++) {
		uint64_t module = recording->modules[m].key;
		map_put(used, key_mark(pack_key(module, 0)), 1);
		if (may_have_unused_functions(store, module))
			for (size_t i = 0; i < listings[m].function_count; i++)
				map_put(used, function_mark(module, listings[m].functions[i]), 1);
		for (size_t i = 0; i < listings[m].source_count; i++)
			map_put(used, key_mark(source_key(listings[m].sources[i].hash)), 1);
	}
	for (size_t e = 0; e < recording->profile.event_count; e++)
		map_put(used, key_mark(event_key(recording->event_hashes[e], PART_TABLES)), 1);
	return NULL;
}

static struct error *mark_run(struct store *store, const struct catalog_entry *entry,
			      struct map *used)
{
	CLEANUP(header_destroyp) struct stored_run *header = NULL;
	TRY(store_read_header(store, entry, &header));
	map_put(used, key_mark(run_key(entry->sequence, entry->header)), 1);
	for (size_t i = 0; i < header->run.profile_count; i++)
		TRY(mark_recording(store, &header->recordings[i], used));
	return NULL;
}

/* Writes a pack again without its unused functions. One that is damaged is left alone. */
static struct error *thin_pack(struct store *store, const struct key *key, const struct map *used)
{
	uint64_t module = key_first_number(key);
	if (!may_have_unused_functions(store, module))
		return NULL;
	CLEANUP(function_set_free) struct function_set all = {0};
	CLEANUP(function_set_free) struct function_set kept = {0};
	struct key found;
	TRY(store_seek(store, key, &found));
	if (!record_unseal(key, &store->record, &store->payload) ||
	    !pack_decode(&store->payload, &all))
		return NULL;
	vec_for_each(function, &all.functions)
		if (map_get(used, function_mark(module, function->hash)) != NO_INDEX)
			function_set_add(&kept, function);
	if (kept.functions.count == all.functions.count)
		return NULL;
	TRY(database_delete(store->database, key));
	CLEANUP(batch_free) struct write_batch batch = {0};
	TRY(batch_add_packs(store, &batch, module, &kept));
	return batch_write(store, &batch);
}

struct error *sweep(struct store *store)
{
	if (!store->released.any)
		return NULL;
	CLEANUP(map_free) struct map used = {0};
	map_put(&used, key_mark(catalog_key()), 1);
	vec_for_each(entry, &store->catalog.entries) {
		CLEANUP(error_destroyp) struct error *damage = mark_run(store, entry, &used);
		if (damage && store->warnings)
			warnings_add(
				store->warnings,
				"%s: no space was freed, since the run '%s' is damaged and may "
				"need it; remove or replace that run",
				store->dir, entry->tag);
		if (damage)
			return NULL;
	}
	for (struct key from = {.size = 1}, key;; from = key_after(&key)) {
		TRY(database_seek(store->database, &from, &key, NULL));
		if (!key.size)
			return NULL;
		if (map_get(&used, key_mark(key)) == NO_INDEX)
			TRY(database_delete(store->database, &key));
		else if (key.bytes[0] == KEY_PACK)
			TRY(thin_pack(store, &key, &used));
	}
}
