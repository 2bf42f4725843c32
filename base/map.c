/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

enum { FIRST_CAPACITY = 16, SMALL_CAPACITY = 1024 };

static void empty_slots(const struct map *map)
{
	memset(map->slots, 0xff, map->capacity * sizeof *map->slots);
}

void map_reserve(struct map *map, size_t extra)
{
	struct map old = *map;
	map->capacity = MAX(old.capacity, FIRST_CAPACITY);
	while (map->capacity / 2 < old.count + extra)
		map->capacity *= 2;
	if (map->capacity == old.capacity)
		return;
	map->slots = xreallocarray(NULL, map->capacity, sizeof *map->slots);
	empty_slots(map);
	for (size_t i = 0; old.slots && i < old.capacity; i++)
		if (old.slots[i].value != NO_INDEX)
			*map_slot_of(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void map_clear(struct map *map)
{
	if (map->capacity > SMALL_CAPACITY && map->count < map->capacity / 8)
		map_free(map);
	if (map->count)
		empty_slots(map);
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
