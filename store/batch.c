/* Seals and writes records. */
#include "store/batch.h"

#include "base/hash.h"
#include "base/parallel.h"

/* A further run of a build, or a small program, is within the budget. More would take too long. */
enum { THOROUGH_MIN_BYTES = 4096, THOROUGH_BUDGET = 512 * 1024 };

/* An event's tables are packed already. */
static bool is_loose(const struct sealed *plain)
{
	return plain->key.bytes[0] != KEY_EVENT && plain->record.size > THOROUGH_MIN_BYTES;
}

struct error *batch_add(struct store *store, struct write_batch *batch, struct key key,
			const void *payload, size_t size)
{
	if (size > RECORD_MAX_PAYLOAD)
		return error_new("%s: %s would take over 1 GiB; store less in one run", store->dir,
				 key_describe(&key));
	bool present;
	TRY(store_has_sound(store, &key, &present));
	if (present)
		return NULL;
	struct sealed sealed = {.key = key};
	buffer_add(&sealed.record, payload, size);
	batch->loose_bytes += is_loose(&sealed) ? size : 0;
	vec_push(&batch->records, sealed);
	return NULL;
}

static void seal(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct write_batch *batch = context;
	struct sealed *sealed = &batch->records.items[batch->sealed_count + index];
	enum effort effort = is_loose(sealed) && batch->loose_bytes <= THOROUGH_BUDGET
				     ? EFFORT_THOROUGH
				     : EFFORT_QUICK;
	CLEANUP(buffer_free) struct buffer payload = sealed->record;
	sealed->record = (struct buffer){0};
	record_seal(&sealed->key, buffer_text(&payload), payload.size, effort, &sealed->record);
}

void batch_seal(struct write_batch *batch, unsigned threads)
{
	parallel_for(threads, batch->records.count - batch->sealed_count, seal, batch);
	while (batch->sealed_count < batch->records.count)
		batch->bytes += batch->records.items[batch->sealed_count++].record.size;
}

struct error *batch_add_packs(struct store *store, struct write_batch *batch, uint64_t module_key,
			      const struct function_set *functions)
{
	CLEANUP(buffer_free) struct buffer pack = {0};
	for (size_t next = 0; next < functions->functions.count;) {
		pack_encode(functions, &next, &pack);
		TRY(batch_add(store, batch, pack_key(module_key, hash_bytes(pack.data, pack.size)),
			      pack.data, pack.size));
	}
	return NULL;
}

struct error *batch_add_new_functions(struct store *store, struct write_batch *batch,
				      uint64_t module_key, const struct function_set *functions)
{
	CLEANUP(function_set_free) struct function_set stored = {0};
	CLEANUP(function_set_free) struct function_set fresh = {0};
	if (functions->functions.count)
		TRY(store_read_functions(store, module_key, &stored));
	if (!stored.functions.count)
		return batch_add_packs(store, batch, module_key, functions);
	vec_for_each(function, &functions->functions)
		if (!function_set_find(&stored, function->hash))
			function_set_borrow(&fresh, function);
	return batch_add_packs(store, batch, module_key, &fresh);
}

struct error *batch_write(struct store *store, struct write_batch *batch)
{
	batch_seal(batch, 1);
	/* A sealed record starts with its key. In this order they fill LMDB's pages. */
	vec_sort(&batch->records, key_compare);
	vec_for_each(sealed, &batch->records)
		TRY(database_put(store->database, &sealed->key, &sealed->record));
	return NULL;
}

void batch_free(struct write_batch *batch)
{
	vec_for_each(sealed, &batch->records)
		buffer_free(&sealed->record);
	vec_free(&batch->records);
	batch->sealed_count = batch->bytes = batch->loose_bytes = 0;
}
