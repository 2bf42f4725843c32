/* Tokens and places are made on first use, so that code off the chains costs nothing. */
#include "query/pair/position_map.h"

#include <assert.h>

#include "query/pair/line_map.h"
#include "query/pair/shapes.h"
#include "query/pair/source_diff.h"

void position_map_init(const struct view *before, const struct view *after,
		       struct position_map *ret)
{
	*ret = (struct position_map){.views = {before, after}};
	module_pairs_init(before->run, after->run, &ret->pairs);
	vec_push(&ret->places, (struct place){0});
}

void position_map_free(struct position_map *positions)
{
	module_pairs_free(&positions->pairs);
	vec_free(&positions->places);
	map_free(&positions->place_of_parts);
	map_free(&positions->token_of_key);
	vec_free(&positions->outermost_places);
	arena_free(&positions->arena);
}

struct region region_of(struct position_map *positions, enum side side, uint32_t module,
			const struct function *function)
{
	struct region region = {module_pairs_find(&positions->pairs, side, module), side, NULL};
	if (region.pair && function) {
		module_pair_open(region.pair);
		region.compiled =
			&region.pair->indexes[side]
				 .compiled_functions[function -
						     region.pair->modules[side]->functions];
	}
	return region;
}

struct region region_partner(struct region region)
{
	assert(region.compiled && region.compiled->partner != NO_INDEX);
	enum side side = other_side(region.side);
	return (struct region){
		region.pair, side,
		&region.pair->indexes[side].compiled_functions[region.compiled->partner]};
}

static uint32_t claim_place(struct position_map *positions, uint32_t token, uint32_t outer)
{
	uint32_t next = (uint32_t)positions->places.count;
	if (outer != NO_PLACE)
		return map_get_or_put(&positions->place_of_parts, (uint64_t)outer << 32 | token,
				      next);
	vec_extend_to(&positions->outermost_places, (size_t)token + 1);
	uint32_t *place = &positions->outermost_places.items[token];
	return *place = *place ? *place : next;
}

static uint32_t add_place(struct position_map *positions, struct place place)
{
	uint32_t id = claim_place(positions, place.token, place.outer);
	if (id < positions->places.count)
		return id;
	const struct place *outer = &positions->places.items[place.outer];

	place.tokens = outer->tokens;
	token_set_add(&place.tokens, place.token);
	place.loose = place.loose || place.unmatched;
	vec_push(&positions->places, place);
	return id;
}

uint32_t place_under(struct position_map *positions, uint32_t place, uint32_t caller)
{
	if (place == NO_PLACE || caller == NO_PLACE)
		return place == NO_PLACE ? caller : place;
	struct place moved = positions->places.items[place];

	moved.outer = place_under(positions, moved.outer, caller);
	return add_place(positions, moved);
}

static uint32_t keyed_token(struct position_map *positions, uint64_t key)
{
	uint32_t token = map_get_or_put(&positions->token_of_key, key, positions->token_count + 1);
	positions->token_count = MAX(positions->token_count, token);
	return token;
}

uint32_t keyed_place(struct position_map *positions, uint64_t key)
{
	uint32_t token = keyed_token(positions, key);
	return add_place(positions, (struct place){.token = token, .function = token});
}

static uint32_t source_function_token(struct position_map *positions, struct region region,
				      uint32_t id)
{
	struct source_function *function = &region.pair->indexes[region.side].functions.items[id];
	if (!function->token) {
		function->token = ++positions->token_count;
		if (function->partner != NO_INDEX)
			region.pair->indexes[other_side(region.side)]
				.functions.items[function->partner]
				.token = function->token;
	}
	return function->token;
}

uint32_t compiled_function_token(struct position_map *positions, struct region region)
{
	if (!region.compiled->token) {
		region.compiled->token = ++positions->token_count;
		if (region.compiled->partner != NO_INDEX)
			region_partner(region).compiled->token = region.compiled->token;
	}
	return region.compiled->token;
}

uint32_t function_token(struct position_map *positions, struct region region)
{
	return region.compiled->source_function == NO_INDEX
		       ? compiled_function_token(positions, region)
		       : source_function_token(positions, region, region.compiled->source_function);
}

uint32_t line_token(struct position_map *positions, struct region region, uint32_t id)
{
	struct indexed_line *line = &region.pair->indexes[region.side].lines.items[id];
	if (!line->token) {
		map_lines(region.pair, region.side, line->function);
		line->token = ++positions->token_count;
		if (line->partner != NO_INDEX)
			region.pair->indexes[other_side(region.side)]
				.lines.items[line->partner]
				.token = line->token;
	}
	return line->token;
}

static uint32_t line_place(struct position_map *positions, struct region region, uint32_t id,
			   const struct frame *caller)
{
	const struct source_index *index = &region.pair->indexes[region.side];
	const struct indexed_line *line = &index->lines.items[id];
	const struct source_function *function = &index->functions.items[line->function];
	struct place place = {.token = line_token(positions, region, id),
			      .function = source_function_token(positions, region, line->function),
			      .outer = frame_place(positions, region, caller)};
	if (function->is_rewritten) {
		place.token = place.function = keyed_token(positions, function->name_hash);
		place.rewritten = true;
	} else if (function->partner != NO_INDEX) {
		place.unmatched = line->partner == NO_INDEX;
		place.loose = line->edited;
	} else if (region.pair->shares_source) {
		/* A function that was only not sampled is another path, unless it is a mere helper.
		 */
		place.one_sided = true;
		place.loose = line->partner == NO_INDEX &&
			      (caller || source_diff_fate(region.pair, region.side, function->file,
							  line->number)
						 .edited);
	}
	return add_place(positions, place);
}

uint32_t frame_place(struct position_map *positions, struct region region,
		     const struct frame *frame)
{
	if (!frame)
		return NO_PLACE;
	size_t slot = (uintptr_t)frame / sizeof *frame % FRAME_CACHE_SIZE;
	if (positions->recent[slot].frame != frame || positions->recent[slot].side != region.side) {
		uint32_t line = source_index_line_of(&region.pair->indexes[region.side], frame);
		uint32_t place = line_place(positions, region, line, frame->caller);
		positions->recent[slot] = (struct recent_frame){frame, place, region.side};
	}
	return positions->recent[slot].place;
}

/* For code of which only the function is known. */
static uint32_t function_place(struct position_map *positions, struct region region)
{
	uint32_t function = function_token(positions, region);
	return add_place(positions, (struct place){.token = function, .function = function});
}

static uint32_t new_block_place(struct position_map *positions, struct region region,
				bool unmatched)
{
	uint32_t function = compiled_function_token(positions, region);
	return add_place(positions, (struct place){.token = ++positions->token_count,
						   .function = function,
						   .unmatched = unmatched});
}

static void place_matched_blocks(struct position_map *positions, struct region region)
{
	struct compiled_function *compiled_functions[SIDE_COUNT];
	compiled_functions[region.side] = region.compiled;
	compiled_functions[other_side(region.side)] = region_partner(region).compiled;
	AUTO_FREE uint32_t *before =
		xcalloc(compiled_functions[SIDE_OLD]->function->block_count, sizeof *before);
	AUTO_FREE uint32_t *after =
		xcalloc(compiled_functions[SIDE_NEW]->function->block_count, sizeof *after);
	uint32_t *const partners[SIDE_COUNT] = {before, after};
	match_blocks(region.pair, compiled_functions, partners);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		size_t count = compiled_functions[side]->function->block_count;
		uint32_t *places = compiled_functions[side]->block_places =
			ARENA_NEW(&positions->arena, uint32_t, count);
		for (size_t i = 0; i < count; i++) {
			bool unmatched = partners[side][i] == NO_INDEX;
			places[i] = side == SIDE_NEW && !unmatched
					    ? compiled_functions[SIDE_OLD]->block_places[after[i]]
					    : new_block_place(positions, region, unmatched);
		}
	}
}

static uint32_t block_place(struct position_map *positions, struct region region, size_t block)
{
	struct compiled_function *compiled = region.compiled;
	if (!compiled->block_places && compiled->partner != NO_INDEX &&
	    !region_is_identical(region))
		place_matched_blocks(positions, region);
	if (!compiled->block_places) {
		compiled->block_places =
			ARENA_NEW(&positions->arena, uint32_t, compiled->function->block_count);
		if (compiled->partner != NO_INDEX)
			region_partner(region).compiled->block_places = compiled->block_places;
	}
	if (!compiled->block_places[block])
		compiled->block_places[block] = new_block_place(positions, region, false);
	return compiled->block_places[block];
}

static size_t stretch_at(struct region region, uint64_t address)
{
	const struct function *function = region.compiled->function;
	return region.compiled->row_lines ? function_row_index(function, address)
					  : function_block_index(function, address);
}

static size_t stretch_count(struct region region)
{
	const struct function *function = region.compiled->function;
	return region.compiled->row_lines ? function->row_count : function->block_count;
}

uint32_t stretch_offset(struct region region, size_t stretch)
{
	const struct function *function = region.compiled->function;
	return region.compiled->row_lines ? function->rows[stretch].offset
					  : function->blocks[stretch].start;
}

struct stretches region_stretches(struct region region, uint64_t start, uint64_t last)
{
	uint64_t address = region.compiled->function->address;
	size_t count = stretch_count(region), begin = stretch_at(region, start);
	struct stretches stretches = {begin < count ? begin : 0, begin < count ? begin : 0};
	while (stretches.end < count && address + stretch_offset(region, stretches.end) <= last)
		stretches.end++;
	return stretches;
}

uint32_t stretch_place(struct position_map *positions, struct region region, size_t stretch)
{
	if (!region.compiled->row_lines)
		return block_place(positions, region, stretch);
	struct compiled_function *compiled = region.compiled;
	if (!compiled->row_places)
		compiled->row_places =
			ARENA_NEW(&positions->arena, uint32_t, compiled->function->row_count);
	uint32_t *place = &compiled->row_places[stretch];
	if (*place == NO_PLACE) {
		const struct frame *site = compiled->function->rows[stretch].site;
		*place = site ? line_place(positions, region, compiled->row_lines[stretch],
					   site->caller)
			      : function_place(positions, region);
	}
	return *place;
}

uint32_t place_at(struct position_map *positions, struct region region, uint64_t address)
{
	size_t stretch = stretch_at(region, address);
	return stretch < stretch_count(region) ? stretch_place(positions, region, stretch)
					       : function_place(positions, region);
}

static bool rows_are_equal(struct region own, struct region other)
{
	const struct function *a = own.compiled->function, *b = other.compiled->function;
	if (a->row_count != b->row_count)
		return false;
	for (size_t i = 0; i < a->row_count; i++) {
		uint32_t line = own.compiled->row_lines[i], partner = NO_INDEX;
		if (line != NO_INDEX) {
			const struct indexed_line *lines = own.pair->indexes[own.side].lines.items;
			map_lines(own.pair, own.side, lines[line].function);
			partner = lines[line].partner;
		}
		if (a->rows[i].offset != b->rows[i].offset ||
		    partner != other.compiled->row_lines[i])
			return false;
	}
	return true;
}

static bool work_out_identical(struct region own, struct region other)
{
	const struct function *a = own.compiled->function, *b = other.compiled->function;
	if (a->size != b->size || a->block_count != b->block_count)
		return false;
	if (own.pair->identical)
		return true;
	if (layout_hash(a) != layout_hash(b))
		return false;
	return own.compiled->row_lines ? rows_are_equal(own, other)
				       : a->is_plt || operations_are_equal(own.pair, a, b);
}

bool region_is_identical(struct region region)
{
	struct compiled_function *compiled = region.compiled;
	if (compiled->is_identical == ANSWER_UNKNOWN && compiled->partner != NO_INDEX) {
		struct region other = region_partner(region);
		compiled->is_identical = other.compiled->is_identical =
			work_out_identical(region, other) ? ANSWER_YES : ANSWER_NO;
	}
	return compiled->is_identical == ANSWER_YES;
}
