#include "terrain.h"

#include <stdlib.h>
#include <string.h>

uint32_t random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((*state >> 32) * limit >> 32);
}

char *terrain_draw(int width, int height, uint64_t *state)
{
	static const char ground[] = "....==..==.~~..#";
	char *text = malloc((size_t)(width + 1) * height + 1), *at = text;
	for (int y = 0; y < height; y++) {
		for (int x = 0; x < width; x++)
			*at++ = x % 8 && y % 8 ? ground[random_below(state, 16)] : '=';
		*at++ = '\n';
	}
	*at = '\0';
	return text;
}

static uint8_t minutes_of(char symbol)
{
	switch (symbol) {
	case '=':
		return ROAD_MINUTES;
	case '.':
		return FIELD_MINUTES;
	case '~':
		return MARSH_MINUTES;
	default:
		return WALL;
	}
}

void terrain_parse(const char *text, struct terrain *terrain)
{
	terrain->width = (int)strcspn(text, "\n");
	terrain->height = (int)(strlen(text) / (terrain->width + 1));
	terrain->minutes = malloc((size_t)terrain->width * terrain->height);
	uint8_t *cell = terrain->minutes;
	for (const char *at = text; *at; at++)
		if (*at != '\n')
			*cell++ = minutes_of(*at);
}

void terrain_free(struct terrain *terrain)
{
	free(terrain->minutes);
}
