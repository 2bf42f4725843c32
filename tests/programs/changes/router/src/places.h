/* Named places on the map. */
#pragma once

#include "terrain.h"

struct place {
	char name[24];
	int cell;
};

struct gazetteer {
	struct place *places; /* by name */
	int count;
};

void gazetteer_invent(struct gazetteer *gazetteer, const struct terrain *terrain, int count,
		      uint64_t *state);
const struct place *gazetteer_find(const struct gazetteer *gazetteer, const char *name);
