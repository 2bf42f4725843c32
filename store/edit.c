/* Changes the catalog and the headers, and sweeps away the records that no run uses. */
#include "store/edit.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "store/sweep.h"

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

static struct error *put_payload(struct store *store, struct key key)
{
	if (store->payload.size > RECORD_MAX_PAYLOAD)
		return error_new("%s: %s would take over 1 GiB; start another database", store->dir,
				 key_describe(&key));
	record_seal(&key, store->payload.data, store->payload.size, EFFORT_QUICK, &store->record);
	return database_put(store->database, &key, &store->record);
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
		if (at >= all->count || compare_meta(&all->items[at], meta) != 0) {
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
	if (entry && mode == PUT_REPLACE)
		sweep_release(store, entry);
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

static struct error *reread_catalog(struct store *store)
{
	store_forget(store);
	TRY(store_need_catalog(store));
	return store_need_known_format(store);
}

static struct error *write_catalog(struct store *store)
{
	store->catalog.write_version = FORMAT_VERSION;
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
	TRY(sweep(store));
	return write_catalog(store);
}

static struct error *confirm_edit(void *context)
{
	return edit_confirm(((const struct commit *)context)->store);
}

static struct error *check_pages(struct store *store, const struct edit *edit)
{
	if (!edit->tag)
		return database_check(store->database, NULL, 0);
	TRY(store_need_catalog(store));
	AUTO_FREE VEC(struct key) keys = {0};
	for (size_t i = 0; i < edit->key_count; i++)
		vec_push(&keys, edit->keys[i]);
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
