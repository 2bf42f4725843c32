/* A hash table from 64-bit keys to 32-bit values, which are usually indices into a VEC. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "No value", here and wherever an index may be missing. It cannot be stored. */
#define NO_INDEX UINT32_MAX

struct map_slot {
	uint64_t key;
	uint32_t value;
} __attribute__((packed, aligned(4)));

/* Starts zeroed. Any key is allowed. */
struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

static inline size_t map_first_slot(const struct map *map, uint64_t key)
{
	/* By the top bits, so that a map that grows is written in order. */
	return (size_t)(((key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 32) * (uint64_t)map->capacity >>
			32);
}

/* Starts to fetch the key's slot, for a look-up that is soon to come. */
__attribute__((always_inline)) static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->slots)
		__builtin_prefetch(&map->slots[map_first_slot(map, key)]);
}

/* The slot that holds `key`, or the empty one where it belongs. The map must have slots. */
static inline struct map_slot *map_slot_of(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t at = map_first_slot(map, key);
	while (map->slots[at].value != NO_INDEX && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

/* The key's value, or NO_INDEX. */
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
	return map->slots ? map_slot_of(map, key)->value : NO_INDEX;
}

/* Makes room for `extra` more keys at once. */
void map_reserve(struct map *map, size_t extra);

/* The key's slot, which gets `value` if it is new. */
static inline struct map_slot *map_claim(struct map *map, uint64_t key, uint32_t value)
{
	assert(value != NO_INDEX);
	if (!map->slots || map->count >= map->capacity / 2)
		map_reserve(map, 1);
	struct map_slot *slot = map_slot_of(map, key);
	if (slot->value == NO_INDEX) {
		*slot = (struct map_slot){key, value};
		map->count++;
	}
	return slot;
}

/* Returns the key's value if it has one. Otherwise stores `value` and returns that. */
static inline uint32_t map_get_or_put(struct map *map, uint64_t key, uint32_t value)
{
	return map_claim(map, key, value)->value;
}

/* For a map that is a set of keys. Returns whether this one is new. */
static inline bool map_add_key(struct map *map, uint64_t key)
{
	size_t before = map->count;
	map_claim(map, key, 0);
	return map->count > before;
}

static inline void map_put(struct map *map, uint64_t key, uint32_t value)
{
	map_claim(map, key, value)->value = value;
}

/* Forgets all keys, in a time that goes by their count. It keeps the memory if they needed it. */
void map_clear(struct map *map);
void map_free(struct map *map);
