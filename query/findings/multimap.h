/* Any number of values for each key. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct multimap_entry {
	uint32_t value;
	uint32_t earlier; /* the key's entry before it, or NO_INDEX */
};

/* Starts zeroed. */
struct multimap {
	struct map latest;
	VEC(struct multimap_entry) entries;
};

static inline void multimap_add(struct multimap *map, uint64_t key, uint32_t value)
{
	vec_push(&map->entries, (struct multimap_entry){value, map_get(&map->latest, key)});
	map_put(&map->latest, key, (uint32_t)map->entries.count - 1);
}

static inline const struct multimap_entry *multimap_entry(const struct multimap *map,
							  uint32_t index)
{
	return index < map->entries.count ? &map->entries.items[index] : NULL;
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
