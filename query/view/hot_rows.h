/* One run's hottest chains, blocks, functions and source lines. */
#pragma once

#include "base/intern.h"
#include "query/view/selection.h"
#include "query/view/site.h"

/* Indices in one of a view's tables, by falling hits. */
struct hot_rows {
	const uint32_t *indices;
	size_t count;	 /* at most the selection's `top` */
	size_t selected; /* how many there were before that cut */
};

struct hot_rows hot_chains(struct arena *arena, const struct view *view,
			   const struct selection *selection);
struct hot_rows hot_blocks(struct arena *arena, const struct view *view,
			   const struct selection *selection);
struct hot_rows hot_functions(struct arena *arena, const struct view *view,
			      const struct selection *selection);

/* The samples on one line of one function, or on one instruction where lines are not known. */
struct hot_line {
	struct site site; /* of its first instruction that was sampled */
	uint64_t samples, events;
	double hits;
};

struct hot_lines {
	const struct hot_line *lines; /* by falling hits */
	size_t count, selected;
	const uint32_t *line_of_spot; /* for each of the view's spots; NO_INDEX if it is left out */
};

struct hot_lines hot_lines(struct arena *arena, const struct view *view,
			   const struct selection *selection);

/* Gives sites equal numbers, dense from 0, if hot_lines() would put them on one line. */
uint32_t line_number_of(struct intern *numbers, const struct site *site);

/* The index of the first spot at or after `at`; the count if there is none. */
size_t first_spot_from(const struct view *view, struct location at);

/* `events` in percent of the view's. */
double hits_of(const struct view *view, double events);

/* The symbols that a chain runs through, in order, as in "main > compute_flag > rand@plt". */
const char *chain_route(struct arena *arena, const struct view *view,
			const struct view_chain *chain);
