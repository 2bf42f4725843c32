/* Copies runs between databases without encoding them again. */
#include <sys/stat.h>

#include "store/batch.h"
#include "store/edit.h"
#include "store/survey.h"

struct merge_source {
	const char *dir;
	struct store *store;
	struct verification survey;
};

struct database_merge {
	const struct merge_request *request;
	VEC(struct merge_source) sources;
	struct merge_result *result;
};

static void merge_free(struct database_merge *merge)
{
	vec_for_each(source, &merge->sources) {
		store_close(source->store);
		verification_free(&source->survey);
	}
	vec_free(&merge->sources);
}

static bool is_same_directory(const char *left, const char *right)
{
	struct stat a, b;
	return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* LMDB's locks break if one process opens a database twice. */
static struct error *check_distinct(const struct merge_request *request)
{
	for (size_t i = 0; i < request->source_count; i++) {
		const char *dir = request->sources[i];
		if (is_same_directory(dir, request->into))
			return error_new("%s: cannot be merged into itself; give the database to "
					 "merge into with --db",
					 dir);
		for (size_t j = 0; j < i; j++)
			if (is_same_directory(dir, request->sources[j]))
				return error_new("%s: named twice; name each database once", dir);
	}
	return NULL;
}

static struct error *warn_of_damage(const struct merge_source *source, struct warnings *warnings)
{
	size_t usable = 0;
	const char *problem = source->survey.problem;
	vec_for_each(run, &source->survey.runs) {
		usable += run->health != RUN_LOST;
		problem = problem ? problem : run->problem;
		if (run->health == RUN_LOST)
			warnings_add(warnings,
				     "%s: the run '%s' is damaged (%s), and is left out; ingest it "
				     "again, or merge it from a backup",
				     source->dir, run->tag, run->problem);
	}
	if (problem && !usable)
		return error_new("%s: the database is damaged (%s), and no run in it is whole; "
				 "restore it from a backup",
				 source->dir, problem);
	if (source->survey.list_recovered)
		warnings_add(warnings,
			     "%s: the database is damaged (%s), so its list of runs was recovered "
			     "and may lack the last changes; check it with hsdb list",
			     source->dir, problem);
	return NULL;
}

static struct error *open_source(struct merge_source *source, struct warnings *warnings)
{
	if (!store_exists(source->dir))
		return error_new("%s: no database here; name the directory that holds data.mdb",
				 source->dir);
	TRY(store_attach(source->dir, DATABASE_READ, false, warnings, &source->store));
	TRY(store_survey(source->store, &source->survey));
	TRY(store_need_known_format(source->store));
	return warn_of_damage(source, warnings);
}

/* Puts the record that `from` has just read, unless a sound one is there. */
static struct error *put_record(struct store *into, struct store *from, const struct key *key)
{
	bool present;
	TRY(store_has_sound(into, key, &present));
	if (present)
		return NULL;
	if (!record_is_sound_for(key, &from->record))
		return store_malformed(from, *key);
	return database_put(into->database, key, &from->record);
}

static struct error *copy_record(struct store *into, struct store *from, const struct key *key)
{
	struct key found;
	TRY(store_seek(from, key, &found));
	return put_record(into, from, key);
}

static struct error *copy_event(struct store *into, struct store *from, uint64_t hash,
				const struct event_profile *event)
{
	bool has_chains = event->chain_count;
	for (uint64_t next = 0; has_chains;) {
		struct key first = chunk_key(hash, next), found;
		TRY(store_seek(from, &first, &found));
		uint64_t last = key_last_number(&found);
		struct key key = chunk_key(hash, last);
		TRY(key_compare(&found, &key) == 0 ? put_record(into, from, &key)
						   : store_malformed(from, key));
		has_chains = last != UINT64_MAX;
		next = last + 1;
	}
	struct key branches = event_key(hash, PART_BRANCHES),
		   calls = event_key(hash, PART_CALL_STACKS);
	if (event->taken_branch_count)
		TRY(copy_record(into, from, &branches));
	if (event->call_stack_count)
		TRY(copy_record(into, from, &calls));
	struct key totals = event_key(hash, PART_FUNCTIONS), tables = event_key(hash, PART_TABLES);
	TRY(copy_record(into, from, &totals));
	return copy_record(into, from, &tables);
}

static struct error *copy_module(struct store *into, struct store *from, uint64_t module_key,
				 const struct module_listing *listing)
{
	for (size_t i = 0; i < listing->source_count; i++) {
		struct key key = source_key(listing->sources[i].hash);
		TRY(copy_record(into, from, &key));
	}
	CLEANUP(function_set_free) struct function_set stored = {0};
	CLEANUP(function_set_free) struct function_set listed = {0};
	TRY(store_read_functions(from, module_key, &stored));
	for (size_t i = 0; i < listing->function_count; i++) {
		const struct packed_function *function =
			function_set_find(&stored, listing->functions[i]);
		if (!function)
			return store_missing(from, pack_key(module_key, 0));
		function_set_add(&listed, function);
	}
	CLEANUP(batch_free) struct write_batch batch = {0};
	TRY(batch_add_new_functions(into, &batch, module_key, &listed));
	return batch_write(into, &batch);
}

static struct error *copy_recording(struct store *into, struct store *from,
				    const struct stored_recording *recording)
{
	for (size_t e = 0; e < recording->profile.event_count; e++)
		TRY(copy_event(into, from, recording->event_hashes[e],
			       &recording->profile.events[e]));
	CLEANUP(arena_free) struct arena arena = {0};
	const struct module_listing *listings;
	TRY(store_read_manifest(from, recording, &arena, &listings));
	for (size_t m = 0; m < recording->module_count; m++)
		TRY(copy_module(into, from, recording->modules[m].key, &listings[m]));
	struct key manifest = manifest_key(recording->manifest);
	return copy_record(into, from, &manifest);
}

static struct error *copy_run(struct store *into, struct store *from,
			      const struct catalog_entry *entry, enum put_mode mode,
			      struct merged_run *run)
{
	CLEANUP(header_destroyp) struct stored_run *header = NULL;
	TRY(store_read_header(from, entry, &header));
	run->action = !catalog_find(&into->catalog, entry->tag) ? MERGE_ADDED
		      : mode == PUT_APPEND			? MERGE_APPENDED
								: MERGE_REPLACED;
	AUTO_FREE bool *repeats = xcalloc(header->run.profile_count, sizeof *repeats);
	TRY(edit_add_run(into, header, mode, repeats));
	for (size_t i = 0; i < header->run.profile_count; i++) {
		run->repeats += repeats[i];
		run->recordings += !repeats[i];
		if (!repeats[i])
			TRY(copy_recording(into, from, &header->recordings[i]));
	}
	return NULL;
}

static struct error *apply_merge(struct store *into, void *context)
{
	const struct database_merge *merge = context;
	struct merge_result *result = merge->result;
	result->runs.count = 0;
	vec_for_each(source, &merge->sources) {
		for (size_t i = 0; i < source->survey.runs.count; i++) {
			const struct checked_run *checked = &source->survey.runs.items[i];
			struct merged_run run = {arena_strdup(&result->arena, checked->tag),
						 source->dir, .action = MERGE_LOST};
			source->store->salvaging = checked->health == RUN_RECOVERABLE;
			if (checked->health != RUN_LOST)
				TRY(copy_run(into, source->store,
					     &source->store->catalog.entries.items[i],
					     merge->request->mode, &run));
			vec_push(&result->runs, run);
		}
	}
	return NULL;
}

struct error *store_merge(const struct merge_request *request, struct warnings *warnings,
			  struct merge_result *ret)
{
	TRY(check_distinct(request));
	/* Opened first, so that two merges and two compactions cannot wait for each other. */
	CLEANUP(store_closep) struct store *into = NULL;
	TRY(store_open(request->into, STORE_CREATE, warnings, &into));
	CLEANUP(merge_free) struct database_merge merge = {request, .result = ret};
	struct edit edit = {apply_merge, .context = &merge};
	vec_extend_to(&merge.sources, request->source_count);
	for (size_t i = 0; i < request->source_count; i++) {
		struct merge_source *source = &merge.sources.items[i];
		source->dir = request->sources[i];
		TRY(open_source(source, warnings));
		struct stat status;
		if (fstat(database_fd(source->store->database), &status) == 0)
			edit.bytes += (size_t)status.st_size;
	}
	return edit_commit(into, &edit);
}

void merge_result_free(struct merge_result *result)
{
	vec_free(&result->runs);
	arena_free(&result->arena);
}
