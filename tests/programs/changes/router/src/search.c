#include "search.h"

#include <stdlib.h>
#include <string.h>

static const int step_x[] = {0, 1, 0, -1}, step_y[] = {-1, 0, 1, 0};

void searcher_init(struct searcher *searcher, const struct terrain *terrain)
{
	*searcher = (struct searcher){.terrain = terrain};
	searcher->visits = calloc((size_t)terrain->width * terrain->height, sizeof(struct visit));
}

void searcher_free(struct searcher *searcher)
{
	free(searcher->visits);
	free(searcher->frontier.leads);
}

static void spread(struct searcher *searcher, struct lead lead, int goal_x, int goal_y)
{
	const struct terrain *terrain = searcher->terrain;
	int here_x = lead.cell % terrain->width, here_y = lead.cell / terrain->width;
	for (int heading = 0; heading < 4; heading++) {
		int x = here_x + step_x[heading], y = here_y + step_y[heading];
		if (!terrain_has(terrain, x, y))
			continue;
		int cell = y * terrain->width + x;
		if (terrain->minutes[cell] == WALL)
			continue;
		int minutes = lead.minutes + terrain->minutes[cell];
		struct visit *visit = &searcher->visits[cell];
		if (visit->search == searcher->search && visit->minutes <= minutes)
			continue;
		*visit = (struct visit){searcher->search, minutes, heading};
		int left = LEAST_STEP * (abs(goal_x - x) + abs(goal_y - y));
		frontier_add(&searcher->frontier, (struct lead){minutes + left, minutes, cell});
	}
}

int search(struct searcher *searcher, int from, int to)
{
	int width = searcher->terrain->width;
	searcher->search++;
	searcher->frontier.count = 0;
	searcher->visits[from] = (struct visit){searcher->search, 0, 0};
	frontier_add(&searcher->frontier, (struct lead){0, 0, from});
	while (searcher->frontier.count) {
		struct lead lead = frontier_take(&searcher->frontier);
		if (lead.cell == to)
			return lead.minutes;
		if (lead.minutes == searcher->visits[lead.cell].minutes)
			spread(searcher, lead, to % width, to / width);
	}
	return -1;
}

int trace_back(const struct searcher *searcher, int from, int to, uint8_t *headings)
{
	int count = 0;
	for (int cell = to; cell != from; count++) {
		int heading = searcher->visits[cell].heading;
		headings[count] = (uint8_t)heading;
		cell -= step_y[heading] * searcher->terrain->width + step_x[heading];
	}
	return count;
}
