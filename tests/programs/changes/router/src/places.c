#include "places.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct place *)left)->name, ((const struct place *)right)->name);
}

void gazetteer_invent(struct gazetteer *gazetteer, const struct terrain *terrain, int count,
		      uint64_t *state)
{
	static const char *const stems[] = {"Ash", "Brook", "Clay", "Elm", "Fern", "Mill", "Oak"};
	static const char *const ends[] = {"by", "ford", "ham", "ton", "wick"};
	gazetteer->places = calloc(count, sizeof(struct place));
	gazetteer->count = count;
	for (int i = 0; i < count; i++) {
		struct place *place = &gazetteer->places[i];
		snprintf(place->name, sizeof place->name, "%s%s %d", stems[i % 7], ends[i % 5], i);
		int row = 8 * random_below(state, terrain->height / 8);
		place->cell = row * terrain->width + random_below(state, terrain->width);
	}
	qsort(gazetteer->places, count, sizeof(struct place), by_name);
}

const struct place *gazetteer_find(const struct gazetteer *gazetteer, const char *name)
{
	int low = 0, high = gazetteer->count;
	while (low < high) {
		int middle = (low + high) / 2;
		int order = strcmp(name, gazetteer->places[middle].name);
		if (order == 0)
			return &gazetteer->places[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}
