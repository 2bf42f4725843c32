/* Tells whether an edit changed the instructions, by the effects of those of each line. */
#include <assert.h>

#include "base/hash.h"
#include "base/sort.h"
#include "query/pair/shapes.h"
#include "query/pair/source_numbers.h"

/* A part of a compiled function that has code of a source function, among that of others. */
struct held_code {
	uint64_t key;	     /* the source function's number << 32 | the compiled one */
	uint32_t start, end; /* offsets */
};

/* All of a module's, in order. Those of one key do not overlap. */
struct code_holders {
	const struct held_code *entries;
	size_t count;
};

struct holder_lister {
	const struct module_numbering *module;
	VEC(struct held_code) entries;
	uint32_t *latest; /* for each source function, its last entry plus 1, or 0 */
};

static void add_held_code(struct holder_lister *lister, struct held_code code)
{
	enum { WIDEST_GAP = 256 };
	uint32_t *latest = &lister->latest[code.key >> 32];
	struct held_code *last = *latest ? &lister->entries.items[*latest - 1] : NULL;
	if (last && last->key == code.key && code.start <= (uint64_t)last->end + WIDEST_GAP) {
		last->end = MAX(last->end, code.end);
		return;
	}
	vec_push(&lister->entries, code);
	*latest = (uint32_t)lister->entries.count;
}

static uint64_t held_key(const struct module_numbering *module, uint32_t line, uint32_t compiled)
{
	return (uint64_t)module->of_function[module->index->lines.items[line].function] << 32 |
	       compiled;
}

static void list_held_code(struct holder_lister *lister, uint32_t compiled)
{
	const struct module_numbering *module = lister->module;
	const struct function *function = &module->module->functions[compiled];
	const uint32_t *lines = module->index->compiled_functions[compiled].row_lines;
	/* Instructions without a line count for the outermost function. */
	add_held_code(lister,
		      (struct held_code){(uint64_t)module->of_symbol[compiled] << 32 | compiled, 0,
					 function->size});
	const struct frame *caller = NULL;
	AUTO_FREE VEC(uint64_t) callers = {0}; /* the keys of `caller` and of those further out */
	for (size_t row = 0; lines && row < function->row_count; row++) {
		const struct frame *site = function->rows[row].site;
		if (!site)
			continue;
		if (site->caller != caller) {
			callers.count = 0;
			for (const struct frame *frame = caller = site->caller; frame;
			     frame = frame->caller)
				vec_push(&callers,
					 held_key(module,
						  source_index_line_of(module->index, frame),
						  compiled));
		}
		uint32_t start = function->rows[row].offset;
		uint32_t end = row + 1 < function->row_count ? function->rows[row + 1].offset
							     : function->size;
		add_held_code(lister, (struct held_code){held_key(module, lines[row], compiled),
							 start, end});
		vec_for_each(key, &callers)
			add_held_code(lister, (struct held_code){*key, start, end});
	}
}

static struct code_holders *holders_of(struct source_map *map, struct module_numbering *module)
{
	if (module->holders)
		return module->holders;
	AUTO_FREE uint32_t *latest = xcalloc(map->functions.count, sizeof *latest);
	struct holder_lister lister = {module, .latest = latest};
	for (uint32_t i = 0; i < module->module->function_count; i++)
		list_held_code(&lister, i);
	vec_sort_by_leading_key(&lister.entries);
	struct code_holders *holders = ARENA_NEW(&map->arena, struct code_holders, 1);
	*holders = (struct code_holders){arena_own(&map->arena, lister.entries.items),
					 lister.entries.count};
	return module->holders = holders;
}

static size_t holders_from(const struct code_holders *holders, uint64_t key)
{
	return lower_bound(holders->entries, holders->count, sizeof *holders->entries, &key,
			   compare_u64);
}

/* A hash of what a direct call calls, or 0. Where it has lines, that goes through renames. */
static uint64_t callee_hash(const struct module_numbering *module, const struct function *function,
			    uint32_t offset)
{
	size_t index = function_block_index(function, function->address + offset);
	if (index == function->block_count)
		return 0;
	const struct code_block *block = &function->blocks[index];
	if (block->last != offset || !block->callee || function_is_piece(function) ||
	    symbol_owner_length(block->callee))
		return 0;
	/* One run may hold a callee that the other only calls, so a known name is enough. */
	const uint64_t name = name_hash(block->callee);
	const struct function *callee = module_function_at(module->module, block->target);
	const struct source_index *other = &module->pair->indexes[other_side(module->side)];
	if (!callee || module->side == SIDE_OLD)
		return name;
	uint32_t partner =
		module->index->compiled_functions[callee - module->module->functions].partner;
	const char *symbol = partner == NO_INDEX ? NULL : other->module->functions[partner].symbol;
	return symbol ? name_hash(symbol) : name;
}

/* The line of `number` that an instruction counts for, or NO_INDEX. */
static uint32_t line_of_instruction(struct source_map *map, const struct module_numbering *module,
				    const struct function *function, uint32_t offset,
				    uint32_t number)
{
	const struct frame *frame = function_site_at(function, function->address + offset);
	do {
		struct source_position position =
			source_map_locate(map, module->side, module->module, function, frame);
		if (position.function == number)
			return position.line;
		const struct mapped_function *callee = source_map_function(map, position.function);
		if (callee->edited &&
		    callee->sides[other_side(module->side)].presence == PRESENCE_HELD)
			break;
	} while (frame && (frame = frame->caller));
	return NO_INDEX;
}

/* One side's instructions of a source function. */
struct effect_sums {
	bool has_code;
	uint64_t all;	  /* each instruction counts, wherever it is */
	uint64_t by_line; /* each kind counts once in each line, however many copies there are */
	struct map counted;
};

static int compare_effect_to_offset(const void *effect, const void *offset)
{
	return COMPARE(((const struct instruction_effect *)effect)->offset,
		       *(const uint32_t *)offset);
}

static void add_effects(struct source_map *map, struct module_numbering *module,
			const struct held_code *held, struct effect_sums *sums)
{
	const uint32_t number = (uint32_t)(held->key >> 32), compiled = (uint32_t)held->key;
	const struct function *function = &module->module->functions[compiled];
	struct compiled_function *code = &module->index->compiled_functions[compiled];
	decode_effects(module->pair, code);
	sums->has_code = sums->has_code || code->effects;
	for (size_t i = lower_bound(code->effects, code->effect_count, sizeof *code->effects,
				    &held->start, compare_effect_to_offset);
	     i < code->effect_count && code->effects[i].offset < held->end; i++) {
		const uint32_t offset = code->effects[i].offset;
		const uint64_t callee = callee_hash(module, function, offset);
		if (!callee && !code->effects[i].hash)
			continue;
		const uint32_t line = line_of_instruction(map, module, function, offset, number);
		if (line == NO_INDEX)
			continue;
		/* A tail call is a call. */
		const uint64_t effect = callee ? callee : code->effects[i].hash;
		const uint64_t key = hash_mix(effect, line);
		sums->all += effect;
		if (!map_add_key(&sums->counted, key))
			continue;
		sums->by_line += key;
		map->lines.items[line].effects[module->side] += effect;
	}
}

/* With `paired_only`, a copy counts only if the other run holds the same one. */
static void sum_effects(struct source_map *map, uint32_t number, enum side side, bool paired_only,
			struct effect_sums *sums)
{
	struct module_numbering *const *modules = map->functions.items[number]->modules;
	const struct code_holders *own = holders_of(map, modules[side]);
	const struct code_holders *other = holders_of(map, modules[other_side(side)]);
	const uint64_t first = (uint64_t)number << 32;
	for (size_t i = holders_from(own, first);
	     i < own->count && own->entries[i].key >> 32 == number; i++) {
		const uint32_t compiled = (uint32_t)own->entries[i].key;
		const uint64_t wanted =
			first | modules[side]->index->compiled_functions[compiled].partner;
		const size_t at = holders_from(other, wanted);
		if (!paired_only || (at < other->count && other->entries[at].key == wanted))
			add_effects(map, modules[side], &own->entries[i], sums);
	}
	map_free(&sums->counted);
}

static enum answer compare_code(struct source_map *map, uint32_t number)
{
	const struct mapped_function *function = source_map_function(map, number);
	struct module_numbering *const *modules = map->functions.items[number]->modules;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (modules[side] && modules[side]->pair && modules[side]->pair->identical)
			return ANSWER_NO;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (function->sides[side].presence != PRESENCE_HELD)
			return function->sides[side].presence == PRESENCE_LACKED ? ANSWER_YES
										 : ANSWER_UNKNOWN;
	struct effect_sums before = {0}, after = {0};
	for (int paired_only = 1; paired_only >= 0 && !before.has_code && !after.has_code;
	     paired_only--) {
		sum_effects(map, number, SIDE_OLD, paired_only, &before);
		sum_effects(map, number, SIDE_NEW, paired_only, &after);
	}
	if (!before.has_code || !after.has_code)
		return ANSWER_UNKNOWN;
	return before.all == after.all || before.by_line == after.by_line ? ANSWER_NO : ANSWER_YES;
}

enum answer source_map_function_code_changed(struct source_map *map, uint32_t function)
{
	assert(function < map->functions.count);
	struct function_numbering *entry = map->functions.items[function];
	if (!entry->code_compared)
		entry->code_changed = compare_code(map, function);
	entry->code_compared = true;
	return entry->code_changed;
}

enum answer source_map_line_code_changed(struct source_map *map, uint32_t line)
{
	assert(line < map->lines.count);
	enum answer answer = ANSWER_UNKNOWN;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const uint32_t function = map->lines.items[line].functions[side];
		if (function == NO_INDEX)
			continue;
		const enum answer of_function = source_map_function_code_changed(map, function);
		answer = MAX(answer, of_function);
		if (map->functions.items[function]->whole_line == line)
			return of_function;
	}

	const uint64_t *effects = map->lines.items[line].effects;
	return answer == ANSWER_YES && effects[SIDE_OLD] && effects[SIDE_OLD] == effects[SIDE_NEW]
		       ? ANSWER_NO
		       : answer;
}
