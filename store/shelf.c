/* Finds a module's functions by scanning its keys. */
#include "store/shelf.h"

#include <endian.h>
#include <string.h>

#include "base/hash.h"

enum {
	MODULE_PREFIX_SIZE = 9,
	BATCH_SIZE = 4,
	HASH_SIZE = 8,
	FILED_SIZE = MODULE_PREFIX_SIZE + BATCH_SIZE + HASH_SIZE,
};

struct key shelf_record_key(const struct key *filed)
{
	struct key key = *filed;
	if (key.bytes[0] == KEY_FUNCTION && key.size == FILED_SIZE) {
		memcpy(key.bytes + MODULE_PREFIX_SIZE, filed->bytes + FILED_SIZE - HASH_SIZE,
		       HASH_SIZE);
		key.size -= BATCH_SIZE;
	}
	return key;
}

static struct error *scan_module(struct shelf *shelf, struct database *database,
				 const struct key *prefix)
{
	uint32_t next = 0;
	for (struct key from = *prefix, found;; from = key_after(&found)) {
		TRY(database_seek(database, &from, &found, NULL));
		if (found.size != FILED_SIZE ||
		    memcmp(found.bytes, prefix->bytes, prefix->size) != 0)
			break;
		uint32_t batch;
		memcpy(&batch, found.bytes + MODULE_PREFIX_SIZE, sizeof batch);
		batch = MIN(be32toh(batch), NO_INDEX - 2);
		struct key key = shelf_record_key(&found);
		map_put(&shelf->batches, hash_bytes(key.bytes, key.size), batch);
		next = batch + 1;
	}
	map_put(&shelf->next_batches, key_last_number(prefix), next);
	return NULL;
}

struct error *shelf_locate(struct shelf *shelf, struct database *database, const struct key *key,
			   struct key *ret)
{
	*ret = *key;
	if (key->bytes[0] != KEY_FUNCTION || key->size != FILED_SIZE - BATCH_SIZE)
		return NULL;
	ret->size = MODULE_PREFIX_SIZE;
	uint64_t module = key_last_number(ret);
	if (map_get(&shelf->next_batches, module) == NO_INDEX)
		TRY(scan_module(shelf, database, ret));
	uint32_t batch = map_get(&shelf->batches, hash_bytes(key->bytes, key->size));
	batch = htobe32(batch == NO_INDEX ? map_get(&shelf->next_batches, module) : batch);
	memcpy(ret->bytes + MODULE_PREFIX_SIZE, &batch, sizeof batch);
	memcpy(ret->bytes + FILED_SIZE - HASH_SIZE, key->bytes + MODULE_PREFIX_SIZE, HASH_SIZE);
	ret->size = FILED_SIZE;
	return NULL;
}

void shelf_free(struct shelf *shelf)
{
	map_free(&shelf->batches);
	map_free(&shelf->next_batches);
	*shelf = (struct shelf){0};
}
