/* A map of square cells, each with the minutes that it takes to enter it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WALL = 0, ROAD_MINUTES = 3, FIELD_MINUTES = 4, MARSH_MINUTES = 9 };

struct terrain {
	int width, height;
	uint8_t *minutes;
};

static inline bool terrain_has(const struct terrain *terrain, int x, int y)
{
	return x >= 0 && y >= 0 && x < terrain->width && y < terrain->height;
}

uint32_t random_below(uint64_t *state, uint32_t limit);

/* A random map as text, a row to a line. The caller frees it. */
char *terrain_draw(int width, int height, uint64_t *state);
void terrain_parse(const char *text, struct terrain *terrain);
void terrain_free(struct terrain *terrain);
