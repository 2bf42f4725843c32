/* The database's keys, and the envelope that compresses a value and checksums it with its key. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* A key's first byte. */
enum key_kind {
	KEY_CATALOG = 'c',
	KEY_EVENT = 'e',
	KEY_PACK = 'f',
	KEY_MANIFEST = 'm',
	KEY_RUN = 'r',
	KEY_SOURCE = 's',
};

/* The byte that follows an event's hash in its keys. */
enum event_part {
	PART_BRANCHES = 'b',
	PART_CHAINS = 'c',
	PART_FUNCTIONS = 'f',
	PART_CALL_STACKS = 's',
	PART_TABLES = 't',
};

enum {
	KEY_MAX_SIZE = 31,
	KEY_PREFIX_SIZE = 9, /* what the keys of one event, or of one module's packs, share */
	RECORD_MAX_PAYLOAD = 1 << 30,
};

struct key {
	uint8_t size; /* 0 for no key */
	unsigned char bytes[KEY_MAX_SIZE];
};

/* Every key but the catalog's holds a hash of its payload, so an old copy is never a wrong one. */
struct key catalog_key(void);
struct key run_key(uint64_t sequence, uint64_t hash);
struct key manifest_key(uint64_t hash);
struct key pack_key(uint64_t module_key, uint64_t hash);
struct key source_key(uint64_t hash);
struct key event_key(uint64_t hash, enum event_part part);
struct key chunk_key(uint64_t event_hash, uint64_t last_id);

/* The least key that is greater. `key` is shorter than KEY_MAX_SIZE. */
struct key key_after(const struct key *key);
/* The number that follows a key's kind, and the one in its last eight bytes. */
uint64_t key_first_number(const struct key *key);
uint64_t key_last_number(const struct key *key);
/* LMDB's order, on two `struct key`. */
int key_compare(const void *left, const void *right);
/* What a key names, for messages: "a function" and the like. */
const char *key_describe(const struct key *key);

/* Every record starts with these bytes. */
#define RECORD_MAGIC "\xf5hsR"
enum { RECORD_MAGIC_SIZE = 4, RECORD_PREFIX_SIZE = 8 };

/* Thorough compression saves a tenth more, and takes ten times as long. */
enum effort { EFFORT_QUICK, EFFORT_THOROUGH };

/* Replaces `*record`. `size` is at most RECORD_MAX_PAYLOAD. */
void record_seal(const struct key *key, const void *payload, size_t size, enum effort effort,
		 struct buffer *record);

/* The size that a record's first RECORD_PREFIX_SIZE bytes claim for it, or 0 if it is none. */
size_t record_claimed_size(const void *prefix);

/* Whether the checksum is right. If so, `*ret` is the key that the record was sealed with. */
bool record_is_sound(const void *record, size_t size, struct key *ret);
bool record_is_sound_for(const struct key *key, const struct buffer *record);

/* Replaces `*payload`, or returns false unless the record is sound and belongs to `key`. */
[[nodiscard]] bool record_unseal(const struct key *key, const struct buffer *record,
				 struct buffer *payload);
