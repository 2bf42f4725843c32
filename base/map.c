/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

enum { FIRST_CAPACITY = 16 };

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.slots ? old.capacity * 2 : FIRST_CAPACITY;
	map->slots = xmalloc_table(map->capacity, sizeof *map->slots);
	map_clear(map);
	map->count = old.count;
	for (size_t i = 0; old.slots && i < old.capacity; i++)
		if (old.slots[i].value != NO_INDEX)
			*map_slot_of(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

static struct map_slot *claim(struct map *map, uint64_t key, uint32_t value)
{
	if (!map->slots || map->count >= map->capacity / 2)
		grow(map);
	struct map_slot *slot = map_slot_of(map, key);
	if (slot->value == NO_INDEX) {
		*slot = (struct map_slot){key, value};
		map->count++;
	}
	return slot;
}

uint32_t map_get_or_put(struct map *map, uint64_t key, uint32_t value)
{
	return claim(map, key, value)->value;
}

void map_put(struct map *map, uint64_t key, uint32_t value)
{
	claim(map, key, value)->value = value;
}

void map_clear(struct map *map)
{
	if (map->slots)
		memset(map->slots, 0xff, map->capacity * sizeof *map->slots);
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
