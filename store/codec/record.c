/* Keys and envelopes. The one user of lz4. */
#include "store/codec/record.h"

#include <assert.h>
#include <endian.h>
#include <lz4.h>
#include <lz4hc.h>

#include "base/cursor.h"
#include "base/hash.h"

enum { CHECKSUM_SIZE = 8, LZ4_MAX_RATIO = 255, THOROUGH_LEVEL = 4 };

static struct key with_number(struct key key, uint64_t number)
{
	uint64_t big_endian = htobe64(number);
	memcpy(key.bytes + key.size, &big_endian, sizeof big_endian);
	key.size += sizeof big_endian;
	return key;
}

static struct key numbered_key(enum key_kind kind, uint64_t number)
{
	return with_number((struct key){1, {(unsigned char)kind}}, number);
}

struct key catalog_key(void)
{
	return (struct key){sizeof "catalog" - 1, "catalog"};
}

struct key run_key(uint64_t sequence, uint64_t hash)
{
	return with_number(numbered_key(KEY_RUN, sequence), hash);
}

struct key manifest_key(uint64_t hash)
{
	return numbered_key(KEY_MANIFEST, hash);
}

struct key pack_key(uint64_t module_key, uint64_t hash)
{
	return with_number(numbered_key(KEY_PACK, module_key), hash);
}

struct key source_key(uint64_t hash)
{
	return numbered_key(KEY_SOURCE, hash);
}

struct key event_key(uint64_t hash, enum event_part part)
{
	struct key key = numbered_key(KEY_EVENT, hash);
	key.bytes[key.size++] = (unsigned char)part;
	return key;
}

struct key chunk_key(uint64_t event_hash, uint64_t last_id)
{
	return with_number(event_key(event_hash, PART_CHAINS), last_id);
}

struct key key_after(const struct key *key)
{
	assert(key->size < KEY_MAX_SIZE);
	struct key after = *key;
	after.bytes[after.size++] = 0;
	return after;
}

uint64_t key_first_number(const struct key *key)
{
	struct key prefix = *key;
	prefix.size = MIN(key->size, KEY_PREFIX_SIZE);
	return key_last_number(&prefix);
}

uint64_t key_last_number(const struct key *key)
{
	uint64_t big_endian = 0;
	if (key->size >= sizeof big_endian)
		memcpy(&big_endian, key->bytes + key->size - sizeof big_endian, sizeof big_endian);
	return be64toh(big_endian);
}

int key_compare(const void *left, const void *right)
{
	const struct key *a = left, *b = right;
	int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
	return order ? order : COMPARE(a->size, b->size);
}

const char *key_describe(const struct key *key)
{
	switch (key->bytes[0]) {
	case KEY_CATALOG:
		return "the list of runs";
	case KEY_EVENT:
		return "a table of counts";
	case KEY_PACK:
		return "a function's code";
	case KEY_MANIFEST:
		return "a list of functions";
	case KEY_RUN:
		return "a run's header";
	case KEY_SOURCE:
		return "a source file";
	default:
		return "a record";
	}
}

void record_seal(const struct key *key, const void *payload, size_t size, enum effort effort,
		 struct buffer *record)
{
	assert(size <= RECORD_MAX_PAYLOAD);
	record->size = 0;
	buffer_add(record, RECORD_MAGIC, RECORD_MAGIC_SIZE);
	buffer_add_u32(record, 0);
	buffer_add_u32(record, (uint32_t)size);
	buffer_add_char(record, (char)key->size);
	buffer_add(record, key->bytes, key->size);
	int room = LZ4_compressBound((int)size);
	char *block = buffer_reserve(record, (size_t)room + CHECKSUM_SIZE);
	const char *bytes = size ? payload : "";
	record->size +=
		(size_t)(effort == EFFORT_THOROUGH
				 ? LZ4_compress_HC(bytes, block, (int)size, room, THOROUGH_LEVEL)
				 : LZ4_compress_default(bytes, block, (int)size, room));
	uint32_t total = (uint32_t)record->size + CHECKSUM_SIZE;
	memcpy(record->data + RECORD_MAGIC_SIZE, &total, sizeof total);
	buffer_add_u64(record, hash_bytes(record->data, record->size));
}

size_t record_claimed_size(const void *prefix)
{
	struct cursor cur = cursor_over(prefix, RECORD_PREFIX_SIZE);
	cursor_take(&cur, RECORD_MAGIC_SIZE, 1);
	return memcmp(prefix, RECORD_MAGIC, RECORD_MAGIC_SIZE) == 0 ? cursor_u32(&cur) : 0;
}

struct envelope {
	struct key key;
	size_t payload_size;
	struct cursor block;
};

static bool open_envelope(const char *record, size_t size, struct envelope *ret)
{
	if (size < RECORD_PREFIX_SIZE + CHECKSUM_SIZE || record_claimed_size(record) != size)
		return false;
	size -= CHECKSUM_SIZE;
	struct cursor checksum = cursor_over(record + size, CHECKSUM_SIZE);
	struct cursor cur = cursor_over(record + RECORD_PREFIX_SIZE, size - RECORD_PREFIX_SIZE);
	*ret = (struct envelope){.payload_size = cursor_u32(&cur)};
	ret->key.size = cursor_u8(&cur);
	const void *key = cursor_take(&cur, ret->key.size, 1);
	if (!key || !ret->key.size || ret->key.size > KEY_MAX_SIZE)
		return false;
	memcpy(ret->key.bytes, key, ret->key.size);
	ret->block = cur;
	return ret->payload_size <= RECORD_MAX_PAYLOAD && cur.left <= INT32_MAX &&
	       ret->payload_size / LZ4_MAX_RATIO <= cur.left &&
	       cursor_u64(&checksum) == hash_bytes(record, size);
}

bool record_is_sound(const void *record, size_t size, struct key *ret)
{
	struct envelope envelope;
	if (!open_envelope(record, size, &envelope))
		return false;
	*ret = envelope.key;
	return true;
}

bool record_is_sound_for(const struct key *key, const struct buffer *record)
{
	struct key sealed;
	return record_is_sound(record->data, record->size, &sealed) &&
	       key_compare(key, &sealed) == 0;
}

bool record_unseal(const struct key *key, const struct buffer *record, struct buffer *payload)
{
	struct envelope envelope;
	payload->size = 0;
	if (!open_envelope(record->data, record->size, &envelope) ||
	    key_compare(key, &envelope.key) != 0)
		return false;
	int size = (int)envelope.payload_size;
	if (LZ4_decompress_safe((const char *)envelope.block.pos,
				buffer_reserve(payload, envelope.payload_size),
				(int)envelope.block.left, size) != size)
		return false;
	payload->size = envelope.payload_size;
	return true;
}
