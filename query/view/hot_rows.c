/* One run's hottest chains, blocks, functions and source lines. */
#include "query/view/hot_rows.h"

#include "base/text.h"

struct ranked {
	double events;
	uint64_t count;
	uint32_t index;
};

typedef VEC(struct ranked) ranked_vec;

static int compare_ranked(const void *left_item, const void *right_item)
{
	const struct ranked *left = left_item, *right = right_item;
	int order = COMPARE(right->events, left->events);
	order = order ? order : COMPARE(right->count, left->count);
	return order ? order : COMPARE(left->index, right->index);
}

static void offer(ranked_vec *ranked, const struct selection *selection,
		  const struct amount *amount, size_t index)
{
	if (amount->hits >= selection->percent_limit)
		vec_push(ranked, (struct ranked){amount->events, amount->count, (uint32_t)index});
}

static struct hot_rows rank(struct arena *arena, const struct selection *selection,
			    ranked_vec *ranked)
{
	vec_sort(ranked, compare_ranked);
	size_t count = selection_cut(selection, ranked->count);
	uint32_t *indices = ARENA_NEW(arena, uint32_t, count);
	for (size_t i = 0; i < ranked->count && i < count; i++)
		indices[i] = ranked->items[i].index;
	return (struct hot_rows){indices, count, ranked->count};
}

struct hot_rows hot_chains(struct arena *arena, const struct view *view,
			   const struct selection *selection)
{
	AUTO_FREE ranked_vec ranked = {0};
	for (size_t i = 0; i < view->chain_count; i++)
		if (selection_has_chain(selection, view, &view->chains[i]))
			offer(&ranked, selection, &view->chains[i].amount, i);
	return rank(arena, selection, &ranked);
}

struct hot_rows hot_blocks(struct arena *arena, const struct view *view,
			   const struct selection *selection)
{
	AUTO_FREE ranked_vec ranked = {0};
	for (size_t i = 0; i < view->block_count; i++)
		if (selection_has_block(selection, &view->blocks[i]))
			offer(&ranked, selection, &view->blocks[i].amount, i);
	return rank(arena, selection, &ranked);
}

struct hot_rows hot_functions(struct arena *arena, const struct view *view,
			      const struct selection *selection)
{
	AUTO_FREE ranked_vec ranked = {0};
	for (size_t i = 0; i < view->function_count; i++)
		if (selection_has_function(selection, &view->functions[i]))
			offer(&ranked, selection, &view->functions[i].amount, i);
	return rank(arena, selection, &ranked);
}

uint32_t line_number_of(struct intern *numbers, const struct site *site)
{
	const struct frame *frame = site->frame;
	const struct function *function = site->function;
	const char *names[] = {site->module->name, NULL, NULL};
	uint64_t place = site->address;
	if (frame) {
		names[1] = frame->name;
		names[2] = frame->file;
		place = frame->line;
	} else if (function && function->symbol) {
		names[1] = function->symbol;
		place = function->is_plt ? 0 : site->address - function->address;
	}
	CLEANUP(buffer_free) struct buffer key = {0};
	buffer_add_u64(&key, place);
	for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
		buffer_add_text(&key, names[i] ? names[i] : "");
		buffer_add_char(&key, '\0');
	}
	return intern_add(numbers, key.data, key.size);
}

/* As a block does, a line passes by its symbol or by any function that is inlined there. */
static bool selection_has_spot(const struct selection *selection, const struct view *view,
			       const struct view_spot *spot, const struct frame *frame)
{
	if (selection_has_function(selection, &view->functions[spot->row]))
		return true;
	return module_is_named(spot->module, selection->dsos) &&
	       site_is_named(frame, selection->symbols);
}

typedef VEC(struct hot_line) hot_line_vec;

static void group_spots(const struct view *view, const struct selection *selection,
			hot_line_vec *lines, uint32_t *line_of_spot)
{
	CLEANUP(intern_free) struct intern numbers = {0};
	for (size_t i = 0; i < view->spot_count; i++) {
		const struct view_spot *spot = &view->spots[i];
		struct site site = site_at(view->run, spot->spot.at);
		line_of_spot[i] = NO_INDEX;
		if (!selection_has_spot(selection, view, spot, site.frame))
			continue;
		line_of_spot[i] = line_number_of(&numbers, &site);
		vec_extend_to(lines, (size_t)line_of_spot[i] + 1);
		struct hot_line *line = &lines->items[line_of_spot[i]];
		if (!line->site.module)
			line->site = site;
		line->samples += spot->spot.samples;
		line->events += spot->spot.events;
		line->hits = hits_of(view, (double)line->events);
	}
}

struct hot_lines hot_lines(struct arena *arena, const struct view *view,
			   const struct selection *selection)
{
	uint32_t *line_of_spot = ARENA_NEW(arena, uint32_t, view->spot_count);
	AUTO_FREE hot_line_vec all = {0};
	vec_reserve(&all, 1);
	group_spots(view, selection, &all, line_of_spot);

	AUTO_FREE ranked_vec ranked = {0};
	uint32_t *rank_of = ARENA_NEW(arena, uint32_t, all.count);
	for (size_t i = 0; i < all.count; i++) {
		struct amount amount = {.events = (double)all.items[i].events,
					.hits = all.items[i].hits};
		offer(&ranked, selection, &amount, i);
		rank_of[i] = NO_INDEX;
	}
	struct hot_rows rows = rank(arena, selection, &ranked);

	struct hot_line *lines = ARENA_NEW(arena, struct hot_line, rows.count);
	for (uint32_t i = 0; i < rows.count; i++) {
		lines[i] = all.items[rows.indices[i]];
		rank_of[rows.indices[i]] = i;
	}
	for (size_t i = 0; i < view->spot_count; i++)
		if (line_of_spot[i] != NO_INDEX)
			line_of_spot[i] = rank_of[line_of_spot[i]];
	return (struct hot_lines){lines, rows.count, rows.selected, line_of_spot};
}

static int compare_spot(const void *item, const void *at)
{
	return location_compare(&((const struct view_spot *)item)->spot.at, at);
}

size_t first_spot_from(const struct view *view, struct location at)
{
	return lower_bound(view->spots, view->spot_count, sizeof *view->spots, &at, compare_spot);
}

double hits_of(const struct view *view, double events)
{
	return view->events ? 100 * events / (double)view->events : 0;
}

const char *chain_route(struct arena *arena, const struct view *view,
			const struct view_chain *chain)
{
	CLEANUP(buffer_free) struct buffer route = {0};
	const char *last = NULL;
	for (size_t i = 0; i < chain->paths[0].block_count; i++) {
		const struct view_block *block = &view->blocks[chain->paths[0].blocks[i]];
		bool named = block->function && block->function->display;
		const char *name = named ? block->function->display : block->module->name;
		if (!text_equal(name, last))
			buffer_printf(&route, "%s%s", last ? " > " : "", name);
		last = name;
	}
	return arena_strdup(arena, buffer_text(&route));
}
