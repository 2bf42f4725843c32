/* Chooses the code that `hsdb show` lists. */
#include "query/show/show.h"

#include <math.h>

void shown_list(struct shown *shown, struct lister *lister, struct arena *arena)
{
	shown->listing_count = shown->chain ? shown->chain->path_count : 1;
	struct listing *listings = ARENA_NEW(arena, struct listing, shown->listing_count);
	for (size_t i = 0; i < shown->listing_count; i++)
		listings[i] = shown->chain ? listing_of_path(lister, &shown->chain->paths[i])
					   : listing_of_symbol(lister, shown->symbol,
							       shown->selection.dsos);
	shown->listings = listings;
}

static int compare_hottest_first(const void *left_item, const void *right_item, void *context)
{
	const double *hits = context;
	size_t left = *(const size_t *)left_item, right = *(const size_t *)right_item;
	int order = COMPARE(hits[right], hits[left]);
	return order ? order : COMPARE(left, right);
}

/* Marks those within the selection's limit and top. Negative hits are never marked. */
static const bool *mark_hottest(const struct selection *selection, double *hits, size_t count,
				struct arena *arena)
{
	size_t *order = ARENA_NEW(arena, size_t, count);
	bool *marks = ARENA_NEW(arena, bool, count);
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	sort_array_with(order, count, sizeof *order, compare_hottest_first, hits);
	for (size_t i = 0; i < selection_cut(selection, count); i++)
		marks[order[i]] = hits[order[i]] >= selection->percent_limit;
	return marks;
}

const bool *shown_parts(const struct shown *shown, const struct listing *listing,
			struct arena *arena)
{
	static const struct selection all = {0};
	double *hits = ARENA_NEW(arena, double, listing->count);
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed_part *part = &listing->parts[i];
		bool named = !part->range || selection_has_block(&shown->selection, part->range);
		hits[i] = named ? part->hits : -1;
	}
	return mark_hottest(shown->chain ? &shown->selection : &all, hits, listing->count, arena);
}

const bool *shown_blocks(const struct shown *shown, const struct listed_part *part,
			 struct arena *arena)
{
	static const struct selection all = {0};
	double *hits = ARENA_NEW(arena, double, part->block_count);
	for (size_t i = 0; i < part->block_count; i++)
		hits[i] = part->blocks[i].hits;
	return mark_hottest(shown->chain ? &all : &shown->selection, hits, part->block_count,
			    arena);
}

double path_instructions(const struct view *view, const struct view_path *path)
{
	double sum = 0;
	for (size_t i = 0; i < path->block_count; i++) {
		uint32_t instructions = view->blocks[path->blocks[i]].range.instructions;
		if (!instructions)
			return NAN;
		sum += instructions;
	}
	return sum;
}
