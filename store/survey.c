/* Verifies runs, and recovers the list of them when the catalog cannot be reached. */
#include "store/survey.h"

#include <string.h>

/* Turns an error that is damage into `*problem`, and passes any other on. */
static struct error *as_problem(struct store *store, struct error *error, struct arena *arena,
				const char **problem)
{
	AUTO_FREE char *damage = database_take_damage(store->database);
	*problem = NULL;
	if (!error || !damage)
		return error;
	*problem = arena_strdup(arena, damage);
	error_destroy(error);
	return NULL;
}

static void need_salvage(struct store *store)
{
	if (!store->has_salvage)
		salvage_scan(database_fd(store->database), SIZE_MAX, &store->salvage);
	store->has_salvage = true;
}

static bool read_found(struct store *store, const struct found_record *found)
{
	salvage_read(&store->salvage, found, &store->record);
	return record_unseal(&found->key, &store->record, &store->payload);
}

static bool is_later(const struct catalog *left, const struct catalog *right)
{
	if (left->write_version != right->write_version)
		return left->write_version > right->write_version;
	return left->generation != right->generation ? left->generation > right->generation
						     : left->transaction > right->transaction;
}

static void recover_latest_catalog(struct store *store)
{
	catalog_free(&store->catalog);
	vec_for_each(found, &store->salvage.records) {
		CLEANUP(catalog_free) struct catalog copy = {0};
		if (found->key.bytes[0] == KEY_CATALOG && read_found(store, found) &&
		    catalog_decode(&store->payload, &copy) && is_later(&copy, &store->catalog)) {
			struct catalog older = store->catalog;
			store->catalog = copy;
			copy = older;
		}
	}
}

struct later_header {
	struct catalog_entry entry;
	uint64_t generation;
};

static int by_generation(const void *left, const void *right)
{
	const struct later_header *a = left, *b = right;
	return a->generation != b->generation ? COMPARE(a->generation, b->generation)
					      : COMPARE(a->entry.sequence, b->entry.sequence);
}

static int by_sequence(const void *left, const void *right)
{
	return COMPARE(((const struct catalog_entry *)left)->sequence,
		       ((const struct catalog_entry *)right)->sequence);
}

/* Replays, as far as their headers tell, the changes that came after the catalog. */
static void recover_later_headers(struct store *store)
{
	struct catalog *catalog = &store->catalog;
	AUTO_FREE VEC(struct later_header) later = {0};
	vec_for_each(found, &store->salvage.records) {
		if (found->key.bytes[0] != KEY_RUN || !read_found(store, found))
			continue;
		CLEANUP(header_destroyp) struct stored_run *header = header_decode(&store->payload);
		if (!header || header->generation <= catalog->generation)
			continue;
		struct catalog_entry entry = {arena_strdup(&catalog->arena, header->run.tag),
					      header->run.sequence, key_last_number(&found->key)};
		vec_push(&later, (struct later_header){entry, header->generation});
	}
	vec_sort(&later, by_generation);
	vec_for_each(header, &later) {
		for (size_t i = catalog->entries.count; i--;) {
			struct catalog_entry *entry = &catalog->entries.items[i];
			if (entry->sequence == header->entry.sequence ||
			    strcmp(entry->tag, header->entry.tag) == 0)
				catalog_remove(catalog, entry);
		}
		vec_push(&catalog->entries, header->entry);
	}
	vec_sort(&catalog->entries, by_sequence);
}

static struct error *check_totals(struct store *store, const struct catalog_entry *entry)
{
	CLEANUP(header_destroyp) struct stored_run *header = NULL;
	TRY(store_read_header(store, entry, &header));
	if (strcmp(header->run.tag, entry->tag) != 0)
		return store_malformed(store, run_key(entry->sequence, entry->header));
	AUTO_FREE function_total_vec totals = {0};
	for (size_t p = 0; p < header->run.profile_count; p++)
		for (size_t e = 0; e < header->run.profiles[p].event_count; e++)
			TRY(store_function_totals(store, (struct event_ref){&header->run, p, e},
						  &totals));
	return NULL;
}

static struct error *read_all_of(struct store *store, const struct catalog_entry *entry)
{
	CLEANUP(run_destroyp) struct run *run = NULL;
	TRY(store_load_entry(store, entry, &run));
	return check_totals(store, entry);
}

static struct error *survey_run(struct store *store, const struct catalog_entry *entry,
				struct verification *all)
{
	struct checked_run run = {arena_strdup(&all->arena, entry->tag), RUN_SOUND, all->problem};
	if (!all->list_recovered)
		TRY(as_problem(store, read_all_of(store, entry), &all->arena, &run.problem));
	if (run.problem) {
		need_salvage(store);
		store->salvaging = true;
		struct error *error = read_all_of(store, entry);
		store->salvaging = false;
		const char *fatal;
		TRY(as_problem(store, error, &all->arena, &fatal));
		run.health = fatal ? RUN_LOST : RUN_RECOVERABLE;
		run.problem = fatal ? fatal : run.problem;
	}
	vec_push(&all->runs, run);
	return NULL;
}

struct error *store_survey(struct store *store, struct verification *ret)
{
	TRY(as_problem(store, store_need_catalog(store), &ret->arena, &ret->problem));
	if (ret->problem) {
		need_salvage(store);
		recover_latest_catalog(store);
		TRY(store_need_known_format(store));
		recover_later_headers(store);
		store->has_catalog = ret->list_recovered = true;
	}
	vec_for_each(entry, &store->catalog.entries)
		TRY(survey_run(store, entry, ret));
	return NULL;
}

struct error *store_verify(const char *dir, struct verification *ret)
{
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_attach(dir, DATABASE_READ, false, NULL, &store));
	TRY(store_survey(store, ret));
	/* Passing what was not looked at would be a false comfort. */
	TRY(store_need_known_format(store));
	if (ret->problem)
		return NULL;
	return as_problem(store, database_check(store->database, NULL, 0), &ret->arena,
			  &ret->problem);
}

void verification_free(struct verification *verification)
{
	vec_free(&verification->runs);
	arena_free(&verification->arena);
}
