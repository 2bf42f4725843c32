#include "frontier.h"

#include <stdlib.h>

static int comes_first(const struct lead *a, const struct lead *b)
{
	if (a->estimate != b->estimate)
		return a->estimate < b->estimate;
	return a->minutes > b->minutes;
}

void frontier_add(struct frontier *frontier, struct lead lead)
{
	if (frontier->count == frontier->capacity) {
		frontier->capacity = frontier->capacity * 2 + 16;
		frontier->leads = realloc(frontier->leads, frontier->capacity * sizeof lead);
	}
	size_t hole = frontier->count++;
	while (hole > 0 && comes_first(&lead, &frontier->leads[(hole - 1) / 2])) {
		frontier->leads[hole] = frontier->leads[(hole - 1) / 2];
		hole = (hole - 1) / 2;
	}
	frontier->leads[hole] = lead;
}

struct lead frontier_take(struct frontier *frontier)
{
	struct lead *leads = frontier->leads;
	struct lead first = leads[0], last = leads[--frontier->count];
	size_t hole = 0;
	for (size_t child = 1; child < frontier->count; child = 2 * hole + 1) {
		if (child + 1 < frontier->count && comes_first(&leads[child + 1], &leads[child]))
			child++;
		if (!comes_first(&leads[child], &last))
			break;
		leads[hole] = leads[child];
		hole = child;
	}
	leads[hole] = last;
	return first;
}
