/* Any number of values for each key. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct multimap_entry {
	uint32_t value;
	uint32_t earlier; /* the key's entry before it, or NO_INDEX */
	uint32_t count;	  /* of the key's entries, up to this one */
};

/* Starts zeroed. */
struct multimap {
	struct map latest;
	VEC(struct multimap_entry) entries;
};

static inline const struct multimap_entry *multimap_entry(const struct multimap *map,
							  uint32_t index)
{
	return index < map->entries.count ? &map->entries.items[index] : NULL;
}

static inline uint32_t multimap_count(const struct multimap *map, uint64_t key)
{
	const struct multimap_entry *latest = multimap_entry(map, map_get(&map->latest, key));
	return latest ? latest->count : 0;
}

static inline void multimap_add(struct multimap *map, uint64_t key, uint32_t value)
{
	vec_push(&map->entries, (struct multimap_entry){value, map_get(&map->latest, key),
							multimap_count(map, key) + 1});
	map_put(&map->latest, key, (uint32_t)map->entries.count - 1);
}

/* Declares `entry` as each of the key's entries, the latest first. */
#define multimap_for_each(entry, map, key)                                                         \
	for (const struct multimap_entry *(entry) =                                                \
		     multimap_entry(map, map_get(&(map)->latest, key));                            \
	     (entry); (entry) = multimap_entry(map, (entry)->earlier))

static inline void multimap_free(struct multimap *map)
{
	map_free(&map->latest);
	vec_free(&map->entries);
}
