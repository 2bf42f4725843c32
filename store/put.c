/* Stores a run. All is encoded and compressed before the write lock is taken. */
#include <errno.h>
#include <libgen.h>
#include <time.h>
#include <unistd.h>

#include "store/batch.h"
#include "store/codec/encoded_run.h"
#include "store/edit.h"

struct put {
	struct encoded_run encoded;
	struct write_batch batch; /* what the database lacks of that */
	uint64_t generation;	  /* of the catalog when that was so */
	struct stored_run header;
	enum put_mode mode;
	unsigned threads;
};

static void put_free(struct put *put)
{
	batch_free(&put->batch);
	encoded_run_free(&put->encoded);
}

static struct error *add_part(struct put *put, const struct run *part)
{
	const char *flaw = encoded_run_add(&put->encoded, part, put->threads);
	return flaw ? error_new("%s: cannot be stored, since %s; report this as a bug in hsdb",
				part->profile_count ? part->profiles[0].path : put->header.run.tag,
				flaw)
		    : NULL;
}

static struct error *fill_batch(struct store *store, struct put *put)
{
	TRY(store_need_catalog(store));
	put->generation = store->catalog.generation;
	batch_free(&put->batch);
	/* A payload starts with its key. Repeats bring the same sources. */
	vec_sort(&put->encoded.records, key_compare);
	vec_for_each(payload, &put->encoded.records)
		if (payload == put->encoded.records.items || key_compare(payload - 1, payload) != 0)
			TRY(batch_add(store, &put->batch, payload->key, payload->bytes,
				      payload->size));
	vec_for_each(module, &put->encoded.modules)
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
	if (!put.encoded.recordings.count)
		return error_new("%s: a run needs a recording; name one", request->tag);
	put.header.recordings = put.encoded.recordings.items;
	put.header.run.profile_count = put.encoded.recordings.count;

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
	AUTO_FREE char *path = xstrdup(dir);
	if (access(dirname(path), F_OK) != 0 && errno == ENOENT)
		return error_os(ENOENT, dir, "make its parent directory first");
	CLEANUP(store_closep) struct store *store = NULL;
	TRY(store_open(dir, STORE_CREATE, NULL, &store));
	return mode == PUT_NEW && catalog_find(&store->catalog, tag) ? tag_taken(store, tag) : NULL;
}
