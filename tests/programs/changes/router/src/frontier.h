/* The cells that a search has reached and not yet left, most promising first. */
#pragma once

#include <stddef.h>

struct lead {
	int estimate; /* minutes so far, and at least so many to go */
	int minutes;
	int cell;
};

struct frontier {
	struct lead *leads;
	size_t count, capacity;
};

void frontier_add(struct frontier *frontier, struct lead lead);
struct lead frontier_take(struct frontier *frontier);
