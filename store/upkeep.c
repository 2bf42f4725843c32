/* Removes and renames runs, and compacts the file. */
#include "store/upkeep.h"

#include "store/edit.h"
#include "store/sweep.h"

struct tags {
	const char *const *items;
	size_t count;
};

static struct error *find_all(struct store *store, const struct tags *tags)
{
	struct catalog_entry *entry;
	for (size_t i = 0; i < tags->count; i++)
		TRY(store_find(store, tags->items[i], &entry));
	return NULL;
}

static struct error *apply_remove(struct store *store, void *context)
{
	const struct tags *tags = context;
	TRY(find_all(store, tags));
	for (size_t i = 0; i < tags->count; i++) {
		/* A tag may be given twice. */
		struct catalog_entry *entry = catalog_find(&store->catalog, tags->items[i]);
		if (entry) {
			sweep_release(store, entry);
			catalog_remove(&store->catalog, entry);
		}
	}
	return NULL;
}

struct error *store_remove(struct store *store, const char *const *tags, size_t count)
{
	struct tags all = {tags, count};
	TRY(find_all(store, &all));
	return edit_commit(store, &(struct edit){apply_remove, .context = &all});
}

struct renaming {
	const char *from, *to;
};

static struct error *apply_rename(struct store *store, void *context)
{
	const struct renaming *renaming = context;
	struct catalog_entry *entry;
	TRY(store_find(store, renaming->from, &entry));
	if (catalog_find(&store->catalog, renaming->to))
		return error_new(
			"%s: the tag '%s' already exists; remove that run with hsdb rm, or "
			"choose another tag",
			store->dir, renaming->to);
	CLEANUP(header_destroyp) struct stored_run *header = NULL;
	TRY(store_read_header(store, entry, &header));
	header->run.tag = renaming->to;
	return edit_write_header(store, entry, header);
}

struct error *store_rename(struct store *store, const char *from, const char *to)
{
	TRY(tag_check(to));
	struct renaming renaming = {from, to};
	return edit_commit(store, &(struct edit){apply_rename, &renaming, .tag = from});
}

static struct error *apply_reorder(struct store *store, void *context)
{
	const struct tags *tags = context;
	AUTO_FREE VEC(struct stored_run *) headers = {0};
	AUTO_FREE VEC(uint64_t) places = {0};
	struct error *error = NULL;
	vec_extend_to(&headers, tags->count);
	for (size_t i = 0; !error && i < tags->count; i++) {
		struct catalog_entry *entry;
		error = store_find(store, tags->items[i], &entry);
		if (!error) {
			vec_push(&places, (uint64_t)(entry - store->catalog.entries.items));
			error = store_read_header(store, entry, &headers.items[i]);
		}
	}
	vec_sort(&places, compare_u64);
	for (size_t i = 0; !error && i < tags->count; i++) {
		struct catalog_entry *place = &store->catalog.entries.items[places.items[i]];
		if (place->sequence != headers.items[i]->run.sequence)
			error = edit_write_header(store, place, headers.items[i]);
	}
	vec_for_each(header, &headers)
		header_destroy(*header);
	return error;
}

struct error *store_reorder(struct store *store, const char *const *tags, size_t count)
{
	struct tags all = {tags, count};
	return edit_commit(store, &(struct edit){apply_reorder, .context = &all});
}

struct error *store_compact(const char *dir, struct warnings *warnings, struct compaction *ret)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_attach(dir, DATABASE_COMPACT, false, warnings, &store));
	TRY(store_need_catalog(store));
	TRY(store_need_known_format(store));
	return database_compact(store->database, edit_confirm, store, &ret->before, &ret->after);
}
