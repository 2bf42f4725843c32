/* Stores a run. All is encoded and compressed before the write lock is taken. */
#include <string.h>
#include <time.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "store/batch.h"
#include "store/edit.h"
#include "store/invariants.h"

struct pending {
	struct key key;
	const char *payload;
	size_t size;
};

struct pending_module {
	uint64_t key;
	struct function_set functions;
};

struct put {
	VEC(struct pending) records;
	VEC(struct pending_module) modules;
	struct map module_indices;
	struct batch batch;  /* those of the above that the database lacks */
	uint64_t generation; /* of the catalog when that was so */
	VEC(struct stored_recording) recordings;
	struct stored_run header;
	enum put_mode mode;
	unsigned threads;
	struct buffer payload; /* being encoded */
	struct arena arena;
};

static void put_free(struct put *put)
{
	vec_for_each(module, &put->modules)
		function_set_free(&module->functions);
	vec_free(&put->modules);
	map_free(&put->module_indices);
	batch_free(&put->batch);
	vec_free(&put->records);
	vec_free(&put->recordings);
	buffer_free(&put->payload);
	arena_free(&put->arena);
}

static uint64_t payload_hash(const struct put *put)
{
	return hash_bytes(put->payload.data, put->payload.size);
}

static void add_payload(struct put *put, struct key key)
{
	const char *copy = arena_copy(&put->arena, put->payload.data, put->payload.size, 1);
	vec_push(&put->records, (struct pending){key, copy, put->payload.size});
	put->payload.size = 0;
}

static struct function_set *functions_of(struct put *put, uint64_t module_key)
{
	uint32_t fresh = (uint32_t)put->modules.count;
	uint32_t index = map_get_or_put(&put->module_indices, module_key, fresh);
	if (index == fresh)
		vec_push(&put->modules, (struct pending_module){.key = module_key});
	return &put->modules.items[index].functions;
}

static struct module_listing add_module(struct put *put, const struct module *module)
{
	CLEANUP(function_encoder_destroyp)
	struct function_encoder *encoder = function_encoder_create();
	uint64_t *functions = ARENA_NEW(&put->arena, uint64_t, module->function_count);
	for (size_t i = 0; i < module->function_count; i++) {
		function_encode(encoder, &module->functions[i], &put->payload);
		functions[i] = payload_hash(put);
		function_set_add(functions_of(put, module->key),
				 &(struct packed_function){functions[i], put->payload.data,
							   put->payload.size});
		put->payload.size = 0;
	}
	struct listed_source *sources =
		ARENA_NEW(&put->arena, struct listed_source, module->source_count);
	for (size_t i = 0; i < module->source_count; i++) {
		source_encode(&module->sources[i], &put->payload);
		sources[i] = (struct listed_source){module->sources[i].path, payload_hash(put)};
		add_payload(put, source_key(sources[i].hash));
	}
	return (struct module_listing){functions, module->function_count, sources,
				       module->source_count};
}

/* Returns the hash of the manifest. */
static uint64_t add_modules(struct put *put, const struct run *part)
{
	struct module_listing *listings =
		ARENA_NEW(&put->arena, struct module_listing, part->module_count);
	for (size_t m = 0; m < part->module_count; m++)
		listings[m] = add_module(put, &part->modules[m]);
	manifest_encode(listings, part->module_count, &put->payload);
	uint64_t hash = payload_hash(put);
	add_payload(put, manifest_key(hash));
	return hash;
}

/* Returns the hash of all the event's payloads, which each of its keys holds. */
static uint64_t add_event(struct put *put, const struct event_profile *event,
			  const struct module *modules)
{
	size_t first = put->records.count;
	struct id_span span = {0};
	for (size_t done = 0, taken = 0; done < event->chain_count; done += taken) {
		taken = chunk_encode(event->chains + done, event->chain_count - done, taken, &span,
				     &put->payload);
		add_payload(put, chunk_key(0, span.last));
		span.first = span.last + 1;
	}
	AUTO_FREE function_total_vec totals = {0};
	function_totals_derive(event, modules, &totals);
	function_totals_encode(event, &totals, &put->payload);
	add_payload(put, event_key(0, PART_FUNCTIONS));
	tables_encode(event, &put->payload);
	add_payload(put, event_key(0, PART_TABLES));

	uint64_t hash = 0;
	for (size_t i = first; i < put->records.count; i++)
		hash = hash_bytes_seeded(put->records.items[i].payload, put->records.items[i].size,
					 hash);
	struct key prefix = event_key(hash, PART_TABLES);
	for (size_t i = first; i < put->records.count; i++)
		memcpy(put->records.items[i].key.bytes, prefix.bytes, KEY_PREFIX_SIZE);
	return hash;
}

/* A part's code and its counts are encoded side by side, the counts into a put of their own. */
struct encoding {
	const struct run *part;
	struct put *put, *counts;
	uint64_t manifest;
	uint64_t **event_hashes; /* for each profile */
};

static void encode_half(void *context, size_t half, unsigned worker)
{
	(void)worker;
	struct encoding *encoding = context;
	const struct run *part = encoding->part;
	if (half == 0) {
		encoding->manifest = add_modules(encoding->put, part);
		return;
	}
	struct put *counts = encoding->counts;
	encoding->event_hashes = ARENA_NEW(&counts->arena, uint64_t *, part->profile_count);
	for (size_t p = 0; p < part->profile_count; p++) {
		const struct profile *profile = &part->profiles[p];
		encoding->event_hashes[p] =
			ARENA_NEW(&counts->arena, uint64_t, profile->event_count);
		for (size_t e = 0; e < profile->event_count; e++)
			encoding->event_hashes[p][e] =
				add_event(counts, &profile->events[e], part->modules);
	}
}

static struct error *add_part(struct put *put, const struct run *part)
{
	const char *flaw = run_flaw(part);
	if (flaw)
		return error_new("%s: cannot be stored, since %s; report this as a bug in hsdb",
				 part->profile_count ? part->profiles[0].path : put->header.run.tag,
				 flaw);
	CLEANUP(put_free) struct put counts = {0};
	struct encoding encoding = {.part = part, .put = put, .counts = &counts};
	parallel_for(put->threads, 2, encode_half, &encoding);
	arena_adopt(&put->arena, &counts.arena);
	vec_for_each(pending, &counts.records)
		vec_push(&put->records, *pending);
	for (size_t p = 0; p < part->profile_count; p++)
		vec_push(&put->recordings,
			 (struct stored_recording){part->profiles[p], part->modules,
						   part->module_count, encoding.manifest,
						   .event_hashes = encoding.event_hashes[p]});
	return NULL;
}

static struct error *fill_batch(struct store *store, struct put *put)
{
	TRY(store_need_catalog(store));
	put->generation = store->catalog.generation;
	batch_free(&put->batch);
	/* A pending record starts with its key. Repeats bring the same sources. */
	vec_sort(&put->records, key_compare);
	vec_for_each(pending, &put->records)
		if (pending == put->records.items || key_compare(pending - 1, pending) != 0)
			TRY(batch_add(store, &put->batch, pending->key, pending->payload,
				      pending->size));
	vec_for_each(module, &put->modules)
		TRY(batch_add_new_functions(store, &put->batch, module->key, &module->functions));
	batch_seal(&put->batch, put->threads);
	return NULL;
}

static struct error *apply_put(struct store *store, void *context)
{
	struct put *put = context;
	TRY(edit_add_run(store, &put->header, put->mode, NULL));
	/* Another change has come in between, and may have added or removed some of the records. */
	if (store->catalog.generation != put->generation + 1)
		TRY(fill_batch(store, put));
	return batch_write(store, &put->batch);
}

struct error *store_put(struct store *store, const struct put_request *request)
{
	TRY(tag_check(request->tag));
	CLEANUP(put_free) struct put put = {.mode = request->mode, .threads = request->threads};
	put.header.run = (struct run){.tag = request->tag,
				      .ingested_at = time(NULL),
				      .meta = request->meta,
				      .meta_count = request->meta_count};
	for (size_t i = 0; i < request->part_count; i++)
		TRY(add_part(&put, request->parts[i]));
	if (!put.recordings.count)
		return error_new("%s: a run needs a recording; name one", request->tag);
	put.header.recordings = put.recordings.items;
	put.header.run.profile_count = put.recordings.count;

	TRY(fill_batch(store, &put));
	AUTO_FREE VEC(struct key) keys = {0};
	vec_for_each(sealed, &put.batch.records)
		vec_push(&keys, sealed->key);
	bool releases = request->mode == PUT_REPLACE && catalog_find(&store->catalog, request->tag);
	return edit_commit(store,
			   &(struct edit){apply_put, &put, put.batch.bytes,
					  releases ? NULL : request->tag, keys.items, keys.count});
}

struct error *store_check_tag(const char *dir, const char *tag, enum put_mode mode)
{
	TRY(tag_check(tag));
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(dir, STORE_CREATE, NULL, &store));
	return mode == PUT_NEW && catalog_find(&store->catalog, tag) ? tag_taken(store, tag) : NULL;
}
