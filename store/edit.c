/* Changes the catalog and the headers, and sweeps away the records that no run uses. */
#include "store/edit.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

struct error *tag_check(const char *tag)
{
	size_t size = strlen(tag);
	bool allowed =
		size && size <= TAG_MAX_BYTES && *tag != '-' && *tag != ' ' && tag[size - 1] != ' ';
	for (size_t at = 0; allowed && at < size;) {
		uint32_t point;
		size_t length = utf8_decode(tag + at, size - at, &point);
		allowed = point >= ' ' && (point < 0x7f || point >= 0xa0) &&
			  (point != 0xfffd || length > 1);
		at += length;
	}
	if (allowed)
		return NULL;
	return error_new("'%.*s': not allowed as a tag; use 1 to %d bytes of printable UTF-8, with "
			 "no '-' first and no space at either end",
			 TAG_MAX_BYTES, tag, TAG_MAX_BYTES);
}

struct error *tag_taken(const struct store *store, const char *tag)
{
	return error_new("%s: the tag '%s' already exists; "
			 "add repeats to it with --append, or overwrite it with --replace",
			 store->dir, tag);
}

struct error *edit_has(struct store *store, const struct key *key, bool *ret)
{
	struct key found;
	TRY(store_seek(store, key, &found));
	*ret = key_compare(&found, key) == 0 && record_is_sound_for(key, &store->record);
	return NULL;
}

struct error *edit_put(struct store *store, const struct key *key, const struct buffer *record)
{
	struct key place;
	TRY(shelf_locate(&store->shelf, store->database, key, &place));
	return database_put(store->database, &place, record);
}

static struct error *put_payload(struct store *store, struct key key)
{
	if (store->payload.size > RECORD_MAX_PAYLOAD)
		return error_new("%s: %s would take over 1 GiB; start another database", store->dir,
				 key_describe(&key));
	record_seal(&key, store->payload.data, store->payload.size, &store->record);
	return edit_put(store, &key, &store->record);
}

struct error *edit_write_header(struct store *store, struct catalog_entry *entry,
				struct stored_run *header)
{
	struct catalog *catalog = &store->catalog;
	if (entry) {
		struct key old = run_key(entry->sequence, entry->header);
		TRY(database_delete(store->database, &old));
	} else {
		vec_push(&catalog->entries,
			 (struct catalog_entry){.sequence = ++catalog->last_sequence});
		entry = &catalog->entries.items[catalog->entries.count - 1];
	}
	header->run.sequence = entry->sequence;
	header->generation = catalog->generation;
	store->payload.size = 0;
	header_encode(header, &store->payload);
	entry->tag = arena_strdup(&catalog->arena, header->run.tag);
	entry->header = hash_bytes(store->payload.data, store->payload.size);
	return put_payload(store, run_key(entry->sequence, entry->header));
}

typedef VEC(struct meta) meta_vec;
typedef VEC(struct stored_recording) recording_vec;

static int compare_meta(const void *left, const void *right)
{
	return strcmp(((const struct meta *)left)->key, ((const struct meta *)right)->key);
}

static void add_meta(meta_vec *all, const struct run *run)
{
	for (const struct meta *meta = run->meta; meta && meta < run->meta + run->meta_count;
	     meta++) {
		size_t at = lower_bound(all->items, all->count, sizeof *meta, meta, compare_meta);
		if (at == all->count || compare_meta(&all->items[at], meta) != 0) {
			vec_push(all, *meta);
			memmove(all->items + at + 1, all->items + at,
				(all->count - at - 1) * sizeof *meta);
		}
		all->items[at] = *meta;
	}
}

static struct error *add_recordings(recording_vec *all, const struct stored_run *from,
				    bool *repeats)
{
	for (size_t i = 0; i < from->run.profile_count; i++) {
		const struct profile *profile = &from->recordings[i].profile, *same = NULL;
		vec_for_each(known, all)
			if (known->profile.fingerprint == profile->fingerprint)
				same = &known->profile;
		if (!same)
			vec_push(all, from->recordings[i]);
		else if (repeats)
			repeats[i] = true;
		else
			return error_new(
				"%s: the same recording as %s, so the run '%s' would count "
				"it twice; record the workload again for a repeat",
				profile->path, same->path, from->run.tag);
	}
	return NULL;
}

struct error *edit_add_run(struct store *store, const struct stored_run *addition,
			   enum put_mode mode, bool *repeats)
{
	struct catalog_entry *entry = catalog_find(&store->catalog, addition->run.tag);
	if (entry && mode == PUT_NEW)
		return tag_taken(store, addition->run.tag);
	struct stored_run header = *addition;
	CLEANUP(header_destroyp) struct stored_run *old = NULL;
	AUTO_FREE meta_vec meta = {0};
	AUTO_FREE recording_vec recordings = {0};
	if (entry && mode == PUT_APPEND) {
		TRY(store_read_header(store, entry, &old));
		header.run.ingested_at = old->run.ingested_at;
		add_meta(&meta, &old->run);
		TRY(add_recordings(&recordings, old, NULL));
	}
	add_meta(&meta, &addition->run);
	TRY(add_recordings(&recordings, addition, repeats));
	header.run.meta = meta.items;
	header.run.meta_count = meta.count;
	header.recordings = recordings.items;
	header.run.profile_count = recordings.count;
	return edit_write_header(store, entry, &header);
}

struct error *recording_code_keys(struct store *store, const struct stored_recording *recording,
				  key_vec *keys)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct module_listing *listings;
	TRY(store_read_manifest(store, recording, &arena, &listings));
	vec_push(keys, manifest_key(recording->manifest));
	for (size_t m = 0; m < recording->module_count; m++) {
		for (size_t i = 0; i < listings[m].function_count; i++)
			vec_push(keys,
				 function_key(recording->modules[m].key, listings[m].functions[i]));
		for (size_t i = 0; i < listings[m].source_count; i++)
			vec_push(keys, source_key(listings[m].sources[i].hash));
	}
	return NULL;
}

/* All the keys of an event have one mark. Others with one mark only keep a record for longer. */
static uint64_t mark_of(const struct key *key)
{
	return hash_bytes(key->bytes, key->bytes[0] == KEY_EVENT ? MIN(key->size, EVENT_PREFIX_SIZE)
								 : key->size);
}

static struct error *mark_run(struct store *store, const struct catalog_entry *entry,
			      struct map *used)
{
	CLEANUP(header_destroyp) struct stored_run *header = NULL;
	TRY(store_read_header(store, entry, &header));
	AUTO_FREE key_vec keys = {0};
	vec_push(&keys, run_key(entry->sequence, entry->header));
	for (size_t i = 0; i < header->run.profile_count; i++) {
		const struct stored_recording *recording = &header->recordings[i];
		TRY(recording_code_keys(store, recording, &keys));
		for (size_t e = 0; e < recording->profile.event_count; e++)
			vec_push(&keys, event_key(recording->event_hashes[e], PART_TABLES));
	}
	vec_for_each(key, &keys)
		map_put(used, mark_of(key), 1);
	return NULL;
}

static struct error *sweep(struct store *store)
{
	CLEANUP(map_free) struct map used = {0};
	struct key key = catalog_key();
	map_put(&used, mark_of(&key), 1);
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
	for (struct key from = {.size = 1};; from = key_after(&key)) {
		TRY(database_seek(store->database, &from, &key, NULL));
		if (!key.size)
			return NULL;
		if (key.size == KEY_MAX_SIZE)
			return store_malformed(store, key);
		struct key record = shelf_record_key(&key);
		if (map_get(&used, mark_of(&record)) == NO_INDEX)
			TRY(database_delete(store->database, &key));
	}
}

static struct error *reread_catalog(struct store *store)
{
	store_forget(store);
	TRY(store_need_catalog(store));
	return store_need_known_format(store);
}

static struct error *write_catalog(struct store *store)
{
	store->catalog.transaction = database_next_commit(store->database);
	store->payload.size = 0;
	catalog_encode(&store->catalog, &store->payload);
	return put_payload(store, catalog_key());
}

struct error *edit_confirm(void *store)
{
	TRY(reread_catalog(store));
	return write_catalog(store);
}

struct commit {
	struct store *store;
	const struct edit *edit;
};

static struct error *apply_edit(void *context)
{
	const struct commit *commit = context;
	struct store *store = commit->store;
	TRY(reread_catalog(store));
	store->catalog.generation++;
	TRY(commit->edit->apply(store, commit->edit->context));
	if (commit->edit->sweeps)
		TRY(sweep(store));
	return write_catalog(store);
}

static struct error *confirm_edit(void *context)
{
	return edit_confirm(((const struct commit *)context)->store);
}

static struct error *check_pages(struct store *store, const struct edit *edit)
{
	if (edit->sweeps || !edit->tag)
		return database_check(store->database, NULL, 0);
	TRY(store_need_catalog(store));
	AUTO_FREE key_vec keys = {0};
	vec_extend_to(&keys, edit->keys ? edit->keys->count : 0);
	for (size_t i = 0; i < keys.count; i++)
		TRY(shelf_locate(&store->shelf, store->database, &edit->keys->items[i],
				 &keys.items[i]));
	const struct catalog_entry *entry = catalog_find(&store->catalog, edit->tag);
	vec_push(&keys, entry ? run_key(entry->sequence, entry->header)
			      : run_key(store->catalog.last_sequence + 1, 0));
	vec_push(&keys, catalog_key());
	vec_sort(&keys, key_compare);
	return database_check(store->database, keys.items, keys.count);
}

struct error *edit_commit(struct store *store, const struct edit *edit)
{
	TRY(check_pages(store, edit));
	struct commit commit = {store, edit};
	struct change change = {apply_edit, confirm_edit, &commit, edit->bytes};
	struct error *error = database_change(store->database, &change);
	store_forget(store);
	return error;
}
