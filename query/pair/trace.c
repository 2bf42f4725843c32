/* Each range is traced once, without callers; a path's trace is those, with its calls filled in. */
#include "query/pair/trace.h"

#include <assert.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/pair/shapes.h"

enum {
	WEIGHT_DECISION = 8,
	WEIGHT_CALL = 4,
	WEIGHT_VISIT = 4,
	WEIGHT_LOOSE = 1, /* an edit is no sign of another path */
	LOOK_AHEAD_BLOCKS = 4,
};

struct range_entry {
	const struct trace *trace;
	struct region first;
	const struct code_block *last_block; /* or NULL */
};

struct trace_cache {
	struct position_map *positions;
	struct range_entry **ranges[SIDE_COUNT]; /* made on first use */
	struct trace_buffer range, path;
	struct arena arena;
};

struct trace_cache *trace_cache_create(struct position_map *positions)
{
	struct trace_cache *traces = xcalloc(1, sizeof *traces);
	traces->positions = positions;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		traces->ranges[side] =
			xcalloc(positions->views[side]->block_count, sizeof(struct range_entry *));
	return traces;
}

void trace_buffer_free(struct trace_buffer *buffer)
{
	vec_free(&buffer->moves);
	vec_free(&buffer->visits);
}

void trace_cache_destroy(struct trace_cache *traces)
{
	if (!traces)
		return;
	free(traces->ranges[SIDE_OLD]);
	free(traces->ranges[SIDE_NEW]);
	trace_buffer_free(&traces->range);
	trace_buffer_free(&traces->path);
	arena_free(&traces->arena);
	free(traces);
}

/* The tokens from `address` up to the next branch that is not a plain jump. */
static struct token_set look_ahead(struct position_map *positions, struct region region,
				   uint64_t address, uint32_t *first)
{
	struct token_set set = {0};
	const struct module *module = region.pair->modules[region.side];
	for (int i = 0; i < LOOK_AHEAD_BLOCKS; i++) {
		const struct function *function = region.compiled->function;
		if (address - function->address >= function->size) {
			function = module_function_at(module, address);
			if (!function)
				break;
			region.compiled =
				&region.pair->indexes[region.side]
					 .compiled_functions[function - module->functions];
		}
		size_t index = function_block_index(function, address);
		if (index == function->block_count)
			break;
		const struct code_block *block = &function->blocks[index];
		struct stretches stretches =
			region_stretches(region, address, function->address + block->last);
		for (size_t k = stretches.begin; k < stretches.end; k++) {
			uint32_t place = stretch_place(positions, region, k);
			token_set_join(&set, &positions->places.items[place].tokens);
			*first = *first ? *first : place;
		}
		if (block->kind == BRANCH_JUMP)
			address = block->target;
		else if (block->kind == BRANCH_NONE && index + 1 < function->block_count)
			address = function->address + block[1].start;
		else
			break;
	}
	return set;
}

static uint64_t block_end(const struct function *function, const struct code_block *block)
{
	bool is_last = block + 1 == function->blocks + function->block_count;
	return function->address + (is_last ? function->size : block[1].start);
}

void fork_look_ahead(struct position_map *positions, struct fork *fork)
{
	if (fork->looked_ahead)
		return;
	const struct function *function = fork->region.compiled->function;
	const struct code_block *block = &function->blocks[fork->index];
	struct token_set fallen = look_ahead(positions, fork->region, block_end(function, block),
					     &fork->first_places[false]);
	struct token_set taken =
		look_ahead(positions, fork->region, block->target, &fork->first_places[true]);
	uint32_t own = place_at(positions, fork->region, function->address + block->last);
	for (size_t i = 0; i < ARRAY_COUNT(taken.words); i++) {
		uint64_t here = positions->places.items[own].tokens.words[i];
		fork->ways[false].words[i] = fallen.words[i] & ~taken.words[i] & ~here;
		fork->ways[true].words[i] = taken.words[i] & ~fallen.words[i] & ~here;
	}

	fork->looked_ahead = true;
}

static struct fork *fork_of(struct trace_cache *traces, struct region region, size_t index)
{
	struct compiled_function *compiled = region.compiled;
	const struct function *function = compiled->function;
	if (!compiled->forks)
		compiled->forks = ARENA_NEW(&traces->arena, struct fork *, function->block_count);
	if (compiled->forks[index])
		return compiled->forks[index];
	struct fork *fork = ARENA_NEW(&traces->arena, struct fork, 1);
	*fork = (struct fork){
		.block = &function->blocks[index], .region = region, .index = (uint32_t)index};
	if (!compiled->row_lines)
		fork->condition =
			block_condition(region.pair->modules[region.side]->isa, function, index);
	if (region_is_identical(region)) {
		fork->identical = compiled_function_token(traces->positions, region);
		if (region.side == SIDE_NEW)
			fork->block = &region_partner(region).compiled->function->blocks[index];
	}
	return compiled->forks[index] = fork;
}

static void buffer_clear(struct trace_buffer *buffer)
{
	buffer->moves.count = buffer->visits.count = 0;
	buffer->trace = (struct trace){0};
}

static const struct trace *buffer_finish(struct trace_buffer *buffer)
{
	struct trace *trace = &buffer->trace;
	trace->moves = buffer->moves.items;
	trace->move_count = (uint32_t)buffer->moves.count;
	trace->visits = buffer->visits.items;
	trace->visit_count = (uint32_t)buffer->visits.count;
	return trace;
}

static const struct trace *buffer_keep(struct trace_buffer *buffer, struct arena *arena)
{
	struct trace *trace = arena_copy(arena, buffer_finish(buffer), 1, sizeof *trace);
	trace->moves = ARENA_COPY_VEC(arena, &buffer->moves);
	trace->visits = ARENA_COPY_VEC(arena, &buffer->visits);
	return trace;
}

static struct trace_position position_of(const struct position_map *positions, uint32_t place)
{
	return (struct trace_position){positions->places.items[place].token, place, NO_PLACE};
}

static void add_move(struct trace_cache *traces, uint32_t place, struct trace_move move)
{

	move.at = position_of(traces->positions, place);
	move.weight = move.kind == MOVE_FORK ? WEIGHT_DECISION : WEIGHT_CALL;
	/*
	 * A block without a counterpart may well have one, merged with others: its way still
	 * counts.
	 */
	if (traces->positions->places.items[place].loose &&
	    (!move.fork || move.fork->region.compiled->row_lines))
		move.weight = WEIGHT_LOOSE;
	vec_push(&traces->range.moves, move);
}

/* Compilers interleave lines, so each counts once between two moves. */
static void add_visit(struct trace_cache *traces, uint32_t place)
{
	enum { LOOK_BACK = 16 };
	struct trace_buffer *buffer = &traces->range;
	for (size_t i = buffer->visits.count;
	     i-- && buffer->visits.count - i <= LOOK_BACK &&
	     buffer->visits.items[i].moves_before == buffer->moves.count;)
		if (buffer->visits.items[i].at.place == place)
			return;
	bool loose = traces->positions->places.items[place].loose;
	vec_push(&buffer->visits, (struct trace_visit){position_of(traces->positions, place),
						       (uint32_t)buffer->moves.count,
						       loose ? WEIGHT_LOOSE : WEIGHT_VISIT});
}

static int compare_effect_to_offset(const void *effect, const void *offset)
{
	return COMPARE(((const struct instruction_effect *)effect)->offset,
		       *(const uint32_t *)offset);
}

static void add_keyed_visit(struct trace_cache *traces, uint64_t key)
{
	uint32_t place = keyed_place(traces->positions, key);
	vec_push(&traces->range.visits,
		 (struct trace_visit){position_of(traces->positions, place),
				      (uint32_t)traces->range.moves.count, WEIGHT_LOOSE});
}

/* Where lines tell nothing, instructions stand for them: with their constants, and without. */
static void visit_instructions(struct trace_cache *traces, struct region region, uint64_t start,
			       uint64_t last)
{
	decode_effects(region.pair, region.compiled);
	const struct instruction_effect *effects = region.compiled->effects;
	const size_t count = region.compiled->effect_count;
	const uint64_t address = region.compiled->function->address;
	const uint32_t first = (uint32_t)(start - address);
	for (size_t i =
		     lower_bound(effects, count, sizeof *effects, &first, compare_effect_to_offset);
	     i < count && address + effects[i].offset <= last; i++) {
		if (effects[i].hash) {
			add_keyed_visit(traces, effects[i].hash);
			add_keyed_visit(traces, effects[i].shape);
		}
	}
}

/*
 * Visits the first of `stretches`, as far as it is from `start` to `end`. Returns its place, or
 * NO_PLACE if that is no use for telling a branch from others.
 */
static uint32_t visit_stretch(struct trace_cache *traces, struct region region,
			      struct stretches stretches, uint64_t start, uint64_t end)
{
	const uint32_t place = stretch_place(traces->positions, region, stretches.begin);
	if (!traces->positions->places.items[place].rewritten) {
		add_visit(traces, place);
		return place;
	}
	const uint64_t address = region.compiled->function->address;
	if (stretches.begin + 1 < stretches.end)
		end = address + stretch_offset(region, stretches.begin + 1) - 1;
	visit_instructions(traces, region,
			   MAX(start, address + stretch_offset(region, stretches.begin)), end);
	return NO_PLACE;
}

/* Adds the visits and forks from `start` to `end`, and returns the block that holds `end`. */
static const struct code_block *trace_region(struct trace_cache *traces, struct region region,
					     uint64_t start, uint64_t end)
{
	const struct function *function = region.compiled->function;
	struct stretches stretches = region_stretches(region, start, end);
	size_t index = function_block_index(function, start);
	uint32_t place = NO_PLACE;
	for (; index < function->block_count; index++) {
		const struct code_block *block = &function->blocks[index];
		/* A jump is where the layout wanted it, under whichever line came before. */
		bool only_jumps = block->kind == BRANCH_JUMP && block->start == block->last;
		for (; stretches.begin < stretches.end &&
		       stretch_offset(region, stretches.begin) <= block->last;
		     stretches.begin++) {
			if (only_jumps && !region.compiled->row_lines)
				continue;
			place = visit_stretch(traces, region, stretches, start, end);
		}
		uint64_t last = function->address + block->last;
		if (block->kind == BRANCH_COND && last <= end && place != NO_PLACE)
			add_move(traces, place,
				 (struct trace_move){.kind = MOVE_FORK,
						     .fork = fork_of(traces, region, index),
						     .taken = last == end});
		if (block_end(function, block) > end)
			return block;
	}
	for (; stretches.begin < stretches.end; stretches.begin++)
		visit_stretch(traces, region, stretches, start, end);
	return NULL;
}

static bool is_tail_call(const struct function *function, const struct code_block *block)
{
	if (!block || !block->callee || !function->symbol || function_is_piece(function))
		return false;
	return name_hash(block->callee) != name_hash(function->symbol);
}

static void add_closing_move(struct trace_cache *traces, struct region region,
			     const struct range *range, const struct code_block *block)
{
	bool indirect = range->kind == BRANCH_INDIRECT_CALL;
	if (indirect || range->kind == BRANCH_CALL ||
	    is_tail_call(region.compiled->function, block))
		add_move(traces, place_at(traces->positions, region, range->end),
			 (struct trace_move){.kind = indirect ? MOVE_INDIRECT_CALL : MOVE_CALL});
}

static const struct range_entry *trace_range(struct trace_cache *traces, enum side side,
					     uint32_t index)
{
	if (traces->ranges[side][index])
		return traces->ranges[side][index];
	struct range_entry *entry = traces->ranges[side][index] =
		ARENA_NEW(&traces->arena, struct range_entry, 1);
	const struct view_block *block = &traces->positions->views[side]->blocks[index];
	const struct range *range = &block->range;
	entry->first = region_of(traces->positions, side, range->start.module, block->function);
	struct region last =
		region_of(traces->positions, side, range->start.module, block->end_function);
	buffer_clear(&traces->range);
	if (!region_has_code(entry->first) || !region_has_code(last)) {
		traces->range.trace.opaque = range_summaries(traces->positions, side)[index].sites;
	} else if (!block->function->is_plt) {
		for (struct region region = entry->first; region.compiled <= last.compiled;
		     region.compiled++)
			entry->last_block = trace_region(
				traces, region,
				MAX(range->start.address, region.compiled->function->address),
				range->end);
		add_closing_move(traces, last, range, entry->last_block);
	}
	entry->trace = buffer_keep(&traces->range, &traces->arena);
	return entry;
}

const struct trace *trace_of_range(struct trace_cache *traces, enum side side, uint32_t block)
{
	return trace_range(traces, side, block)->trace;
}

static void append(struct trace_buffer *buffer, const struct trace *part, uint32_t caller)
{
	vec_reserve(&buffer->moves, part->move_count);
	vec_reserve(&buffer->visits, part->visit_count);
	for (uint32_t i = 0; i < part->visit_count; i++) {
		struct trace_visit *visit = &buffer->visits.items[buffer->visits.count++];
		*visit = part->visits[i];
		visit->moves_before += (uint32_t)buffer->moves.count;
		visit->at.caller = caller ? caller : visit->at.caller;

		buffer->trace.weight += visit->weight;
	}
	for (uint32_t i = 0; i < part->move_count; i++) {
		struct trace_move *move = &buffer->moves.items[buffer->moves.count++];
		*move = part->moves[i];
		move->at.caller = caller ? caller : move->at.caller;

		buffer->trace.weight += move->weight;
	}
	buffer->trace.opaque += part->opaque;
}

static bool is_call(enum branch_kind kind)
{
	return kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
}

static bool starts_after_call(const struct view_block *block)
{
	const struct function *function = block->function;
	size_t index = function ? function_block_index(function, block->range.start.address) : 0;
	return index && index < function->block_count && is_call(function->blocks[index - 1].kind);
}

static struct trace_ends find_ends(struct trace_cache *traces, enum side side,
				   const struct view_path *path)
{
	const struct view_block *blocks = traces->positions->views[side]->blocks;
	const struct view_block *first = &blocks[path->blocks[0]];
	struct trace_ends ends = {.start = first->range.start,
				  .start_function = first->function,
				  .starts_after_call = starts_after_call(first),
				  .exit_kind = EXIT_UNKNOWN};
	uint32_t at = path->block_count - 1;
	const struct range *range = &blocks[path->blocks[at]].range;
	if (range->kind == BRANCH_RETURN) {
		while (at && !is_call(range->kind))
			range = &blocks[path->blocks[--at]].range;
		ends.exit_kind = is_call(range->kind) ? EXIT_UNKNOWN : EXIT_BY_RETURN;
	}
	const struct code_block *block = traces->ranges[side][path->blocks[at]]->last_block;
	if (!block || ends.exit_kind == EXIT_BY_RETURN)
		return ends;
	const struct function *function = blocks[path->blocks[at]].end_function;
	ends.exit = (struct location){range->start.module, block->target};
	if (at < path->block_count - 1)
		ends.exit.address = block_end(function, block);
	if (ends.exit.address) {
		ends.exit_kind = EXIT_TO_ADDRESS;
	} else if (range->kind == BRANCH_INDIRECT_JUMP) {
		ends.exit.address = function->address;
		ends.exit_kind = EXIT_BY_SWITCH;
	}
	return ends;
}

/* glibc's names: "__strlen_avx2", "__sin_fma". Its memcpy and memmove share their code. */
static uint64_t variant_family(const char *symbol)
{
	static const char *const kinds[] = {"_sse",	"_ssse", "_avx",   "_evex", "_erms", "_fma",
					    "_generic", "_simd", "_asimd", "_sve",  "_mops"};
	if (symbol && (!strcmp(symbol, "memcpy") || text_starts_with(symbol, "__memcpy_") ||
		       text_starts_with(symbol, "__memmove_")))
		return hash_text("__memmove");
	for (size_t i = 0; symbol && symbol[0] == '_' && symbol[1] == '_' && i < ARRAY_COUNT(kinds);
	     i++) {
		const char *kind = strstr(symbol + 2, kinds[i]);
		if (kind)
			return hash_bytes(symbol, (size_t)(kind - symbol));
	}
	return 0;
}

static void enter_callee(struct trace_cache *traces, struct region callee)
{
	struct trace_buffer *buffer = &traces->path;
	uint32_t token = function_token(traces->positions, callee);
	buffer->moves.items[buffer->moves.count - 1].callee = token;
	if (!buffer->trace.variant.family)
		buffer->trace.variant = (struct variant_call){
			variant_family(callee.compiled->function->symbol), token,
			(uint32_t)buffer->moves.count - 1, (uint32_t)buffer->visits.count,
			buffer->trace.weight - buffer->moves.items[buffer->moves.count - 1].weight};
}

const struct trace *trace_of_path(struct trace_cache *traces, enum side side,
				  const struct view_path *path)
{
	struct position_map *positions = traces->positions;
	struct trace_buffer *buffer = &traces->path;
	buffer_clear(buffer);
	uint32_t caller = NO_PLACE;
	bool calling = false; /* the last move is a call whose callee is still to come */
	for (uint32_t i = 0; i < path->block_count; i++) {
		const struct range_entry *entry = trace_range(traces, side, path->blocks[i]);
		const struct trace *part = entry->trace;
		if (calling && part->visit_count) {
			enter_callee(traces, entry->first);
			calling = false;
		}
		append(buffer, part, caller);
		if (part->move_count && part->moves[part->move_count - 1].kind >= MOVE_CALL) {
			caller = place_under(positions, part->moves[part->move_count - 1].at.place,
					     caller);
			calling = true;
		}
	}
	buffer->trace.ends = find_ends(traces, side, path);
	return buffer_keep(buffer, &traces->arena);
}

bool trace_leads_to(const struct trace_ends *first, const struct trace_ends *second)
{
	const struct function *function = second->start_function;
	switch (first->exit_kind) {
	case EXIT_TO_ADDRESS:
		return first->exit.module == second->start.module &&
		       first->exit.address == second->start.address;
	case EXIT_BY_RETURN:
		return second->starts_after_call;
	case EXIT_BY_SWITCH:
		return !second->starts_after_call && function &&
		       first->exit.module == second->start.module &&
		       first->exit.address == function->address;
	default:
		return function && function->address == second->start.address;
	}
}

const struct trace *trace_join(struct trace_buffer *buffer, const struct trace *const *parts,
			       size_t count)
{
	assert(count);
	if (count == 1)
		return parts[0];
	buffer_clear(buffer);
	for (size_t i = 0; i < count; i++) {
		struct variant_call *variant = &buffer->trace.variant;
		*variant = parts[i]->variant;
		variant->move_count += (uint32_t)buffer->moves.count;
		variant->visit_count += (uint32_t)buffer->visits.count;
		variant->weight += buffer->trace.weight;
		append(buffer, parts[i], NO_PLACE);
	}
	buffer->trace.ends = parts[0]->ends;
	buffer->trace.ends.exit = parts[count - 1]->ends.exit;
	buffer->trace.ends.exit_kind = parts[count - 1]->ends.exit_kind;
	return buffer_finish(buffer);
}
