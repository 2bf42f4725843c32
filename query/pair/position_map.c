/* Tokens and places are made on first use, so that code off the chains costs nothing. */
#include "query/pair/position_map.h"

#include "query/pair/line_map.h"
#include "query/pair/shapes.h"

void atlas_init(const struct view *old, const struct view *new, struct atlas *ret)
{
	*ret = (struct atlas){.views = {old, new}};
	links_init(old->run, new->run, &ret->links);
	vec_push(&ret->places, (struct place){0});
}

void atlas_free(struct atlas *atlas)
{
	links_free(&atlas->links);
	vec_free(&atlas->places);
	map_free(&atlas->place_of_parts);
	vec_free(&atlas->outermost_places);
	arena_free(&atlas->arena);
}

struct region atlas_region(struct atlas *atlas, enum side side, uint32_t module,
			   const struct function *function)
{
	struct region region = {links_find(&atlas->links, side, module), side, NULL};
	if (region.link && function) {
		link_open(region.link);
		region.routine =
			&region.link->outlines[side]
				 .routines[function - region.link->modules[side]->functions];
	}
	return region;
}

struct region region_partner(struct region region)
{
	enum side side = other_side(region.side);
	return (struct region){region.link, side,
			       &region.link->outlines[side].routines[region.routine->partner]};
}

static uint32_t claim_place(struct atlas *atlas, uint32_t token, uint32_t outer)
{
	uint32_t next = (uint32_t)atlas->places.count;
	if (outer != NO_PLACE)
		return map_get_or_put(&atlas->place_of_parts, (uint64_t)outer << 32 | token, next);
	vec_extend_to(&atlas->outermost_places, (size_t)token + 1);
	uint32_t *place = &atlas->outermost_places.items[token];
	return *place = *place ? *place : next;
}

static uint32_t add_place(struct atlas *atlas, struct place place)
{
	uint32_t index = claim_place(atlas, place.token, place.outer);
	if (index < atlas->places.count)
		return index;
	const struct place *outer = &atlas->places.items[place.outer];

	place.tokens = outer->tokens;
	token_set_add(&place.tokens, place.token);
	place.loose = place.loose || place.lone || outer->loose;
	vec_push(&atlas->places, place);
	return index;
}

uint32_t place_under(struct atlas *atlas, uint32_t place, uint32_t caller)
{
	if (place == NO_PLACE || caller == NO_PLACE)
		return place == NO_PLACE ? caller : place;
	struct place moved = atlas->places.items[place];
	moved.loose = moved.loose && !atlas->places.items[moved.outer].loose;
	moved.outer = place_under(atlas, moved.outer, caller);
	return add_place(atlas, moved);
}

static uint32_t scope_token(struct atlas *atlas, struct region region, uint32_t index)
{
	struct scope *scope = &region.link->outlines[region.side].scopes.items[index];
	if (!scope->token) {
		scope->token = ++atlas->token_count;
		if (scope->partner != NO_INDEX)
			region.link->outlines[other_side(region.side)]
				.scopes.items[scope->partner]
				.token = scope->token;
	}
	return scope->token;
}

uint32_t routine_token(struct atlas *atlas, struct region region)
{
	if (!region.routine->token) {
		region.routine->token = ++atlas->token_count;
		if (region.routine->partner != NO_INDEX)
			region_partner(region).routine->token = region.routine->token;
	}
	return region.routine->token;
}

uint32_t function_token(struct atlas *atlas, struct region region)
{
	return region.routine->scope == NO_INDEX
		       ? routine_token(atlas, region)
		       : scope_token(atlas, region, region.routine->scope);
}

uint32_t line_token(struct atlas *atlas, struct region region, uint32_t index)
{
	struct outline_line *line = &region.link->outlines[region.side].lines.items[index];
	if (!line->token) {
		map_lines(region.link, region.side, line->scope);
		line->token = ++atlas->token_count;
		if (line->partner != NO_INDEX)
			region.link->outlines[other_side(region.side)]
				.lines.items[line->partner]
				.token = line->token;
	}
	return line->token;
}

static uint32_t line_place(struct atlas *atlas, struct region region, uint32_t index,
			   const struct frame *caller)
{
	const struct outline *outline = &region.link->outlines[region.side];
	const struct outline_line *line = &outline->lines.items[index];
	struct place place = {.token = line_token(atlas, region, index)};
	place.function = scope_token(atlas, region, line->scope);
	place.lone =
		line->partner == NO_INDEX && outline->scopes.items[line->scope].partner != NO_INDEX;
	place.loose = line->edited;
	place.outer = frame_place(atlas, region, caller);
	return add_place(atlas, place);
}

uint32_t frame_place(struct atlas *atlas, struct region region, const struct frame *frame)
{
	if (!frame)
		return NO_PLACE;
	size_t slot = (uintptr_t)frame / sizeof *frame % FRAME_CACHE_SIZE;
	if (atlas->recent[slot].frame != frame || atlas->recent[slot].side != region.side) {
		uint32_t line = outline_line_of(&region.link->outlines[region.side], frame);
		uint32_t place = line_place(atlas, region, line, frame->caller);
		atlas->recent[slot] = (struct recent_frame){frame, place, region.side};
	}
	return atlas->recent[slot].place;
}

/* For code of which only the function is known. */
static uint32_t routine_place(struct atlas *atlas, struct region region)
{
	uint32_t function = function_token(atlas, region);
	return add_place(atlas, (struct place){.token = function, .function = function});
}

static uint32_t new_block_place(struct atlas *atlas, struct region region, bool lone)
{
	uint32_t function = routine_token(atlas, region);
	return add_place(
		atlas,
		(struct place){.token = ++atlas->token_count, .function = function, .lone = lone});
}

static void place_matched_blocks(struct atlas *atlas, struct region region)
{
	struct routine *routines[SIDE_COUNT];
	routines[region.side] = region.routine;
	routines[other_side(region.side)] = region_partner(region).routine;
	AUTO_FREE uint32_t *old = xcalloc(routines[SIDE_OLD]->function->block_count, sizeof *old);
	AUTO_FREE uint32_t *new = xcalloc(routines[SIDE_NEW]->function->block_count, sizeof *new);
	uint32_t *const partners[SIDE_COUNT] = {old, new};
	match_blocks(region.link, routines, partners);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t count = routines[side]->function->block_count;
		uint32_t *places = routines[side]->block_places =
			ARENA_NEW(&atlas->arena, uint32_t, count);
		for (size_t i = 0; i < count; i++) {
			bool lone = partners[side][i] == NO_INDEX;
			places[i] = side == SIDE_NEW && !lone
					    ? routines[SIDE_OLD]->block_places[new[i]]
					    : new_block_place(atlas, region, lone);
		}
	}
}

static uint32_t block_place(struct atlas *atlas, struct region region, size_t block)
{
	struct routine *routine = region.routine;
	if (!routine->block_places && routine->partner != NO_INDEX && !region_is_twin(region))
		place_matched_blocks(atlas, region);
	if (!routine->block_places) {
		routine->block_places =
			ARENA_NEW(&atlas->arena, uint32_t, routine->function->block_count);
		if (routine->partner != NO_INDEX)
			region_partner(region).routine->block_places = routine->block_places;
	}
	if (!routine->block_places[block])
		routine->block_places[block] = new_block_place(atlas, region, false);
	return routine->block_places[block];
}

static size_t stretch_at(struct region region, uint64_t address)
{
	const struct function *function = region.routine->function;
	return region.routine->row_lines ? function_row_index(function, address)
					 : function_block_index(function, address);
}

static size_t stretch_count(struct region region)
{
	const struct function *function = region.routine->function;
	return region.routine->row_lines ? function->row_count : function->block_count;
}

uint32_t stretch_offset(struct region region, size_t stretch)
{
	const struct function *function = region.routine->function;
	return region.routine->row_lines ? function->rows[stretch].offset
					 : function->blocks[stretch].start;
}

struct stretches region_stretches(struct region region, uint64_t start, uint64_t last)
{
	uint64_t address = region.routine->function->address;
	size_t count = stretch_count(region), begin = stretch_at(region, start);
	struct stretches stretches = {begin < count ? begin : 0, begin < count ? begin : 0};
	while (stretches.end < count && address + stretch_offset(region, stretches.end) <= last)
		stretches.end++;
	return stretches;
}

uint32_t stretch_place(struct atlas *atlas, struct region region, size_t stretch)
{
	if (!region.routine->row_lines)
		return block_place(atlas, region, stretch);
	struct routine *routine = region.routine;
	if (!routine->row_places)
		routine->row_places =
			ARENA_NEW(&atlas->arena, uint32_t, routine->function->row_count);
	uint32_t *place = &routine->row_places[stretch];
	if (*place == NO_PLACE) {
		const struct frame *site = routine->function->rows[stretch].site;
		*place = site ? line_place(atlas, region, routine->row_lines[stretch], site->caller)
			      : routine_place(atlas, region);
	}
	return *place;
}

uint32_t place_at(struct atlas *atlas, struct region region, uint64_t address)
{
	size_t stretch = stretch_at(region, address);
	return stretch < stretch_count(region) ? stretch_place(atlas, region, stretch)
					       : routine_place(atlas, region);
}

static bool rows_are_equal(struct region own, struct region other)
{
	const struct function *a = own.routine->function, *b = other.routine->function;
	if (a->row_count != b->row_count)
		return false;
	for (size_t i = 0; i < a->row_count; i++) {
		uint32_t line = own.routine->row_lines[i], partner = NO_INDEX;
		if (line != NO_INDEX) {
			const struct outline_line *lines = own.link->outlines[own.side].lines.items;
			map_lines(own.link, own.side, lines[line].scope);
			partner = lines[line].partner;
		}
		if (a->rows[i].offset != b->rows[i].offset ||
		    partner != other.routine->row_lines[i])
			return false;
	}
	return true;
}

static bool work_out_twin(struct region own, struct region other)
{
	const struct function *a = own.routine->function, *b = other.routine->function;
	if (a->size != b->size || a->block_count != b->block_count)
		return false;
	if (own.link->identical)
		return true;
	if (layout_hash(a) != layout_hash(b))
		return false;
	return own.routine->row_lines ? rows_are_equal(own, other)
				      : a->is_plt || operations_are_equal(own.link, a, b);
}

bool region_is_twin(struct region region)
{
	struct routine *routine = region.routine;
	if (routine->is_twin == ANSWER_UNKNOWN && routine->partner != NO_INDEX) {
		struct region other = region_partner(region);
		routine->is_twin = other.routine->is_twin =
			work_out_twin(region, other) ? ANSWER_YES : ANSWER_NO;
	}
	return routine->is_twin == ANSWER_YES;
}
