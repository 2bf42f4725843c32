/* Seals and writes records. */
#include "store/batch.h"

#include "base/hash.h"
#include "base/parallel.h"

/* The budget covers a further run of a build, and bounds the time that the first one takes. */
enum { THOROUGH_MIN_BYTES = 4096, THOROUGH_BUDGET = 512 * 1024 };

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
	bool thorough =
		size > THOROUGH_MIN_BYTES && batch->thorough_bytes + size <= THOROUGH_BUDGET;
	batch->thorough_bytes += thorough ? size : 0;
	sealed.effort = thorough ? EFFORT_THOROUGH : EFFORT_QUICK;
	buffer_add(&sealed.record, payload, size);
	vec_push(&batch->records, sealed);
	return NULL;
}

static void seal(void *records, size_t index, unsigned worker)
{
	(void)worker;
	struct sealed *sealed = (struct sealed *)records + index;
	CLEANUP(buffer_free) struct buffer payload = sealed->record;
	sealed->record = (struct buffer){0};
	record_seal(&sealed->key, buffer_text(&payload), payload.size, sealed->effort,
		    &sealed->record);
}

void batch_seal(struct write_batch *batch, unsigned threads)
{
	size_t count = batch->records.count - batch->sealed_count;
	if (count)
		parallel_for(threads, count, seal, batch->records.items + batch->sealed_count);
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
	batch->sealed_count = batch->bytes = batch->thorough_bytes = 0;
}
