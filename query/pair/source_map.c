/* Each function and line has a key on each side, and the keys of counterparts get one number. */
#include "query/pair/source_numbers.h"

#include <assert.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/pair/line_map.h"
#include "query/pair/source_diff.h"

struct source_map *source_map_create(struct position_map *positions)
{
	struct source_map *map = xcalloc(1, sizeof *map);
	map->positions = positions;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct run *run = positions->views[side]->run;
		map->modules[side] =
			ARENA_NEW(&map->arena, struct module_numbering, run->module_count);
		for (uint32_t i = 0; i < run->module_count; i++)
			map->modules[side][i] = (struct module_numbering){
				.module = &run->modules[i],
				.side = side,
				.pair = module_pairs_find(&positions->pairs, side, i)};
	}
	return map;
}

void source_map_destroy(struct source_map *map)
{
	if (!map)
		return;
	vec_for_each(index, &map->own_indexes)
		source_index_free(*index);
	vec_free(&map->own_indexes);
	vec_free(&map->functions);
	vec_free(&map->lines);
	vec_free(&map->edits);
	map_free(&map->function_of_key);
	map_free(&map->line_of_key);
	arena_free(&map->arena);
	free(map);
}

/* The number that either key has, or else `next`. Each key that had none gets it. */
static uint32_t share_number(struct map *numbers, uint64_t key, uint64_t counterpart, size_t next)
{
	uint32_t number = map_get(numbers, counterpart);
	number = map_get_or_put(numbers, key, number == NO_INDEX ? (uint32_t)next : number);
	map_get_or_put(numbers, counterpart, number);
	return number;
}

static uint32_t number_line(struct source_map *map, uint64_t key, uint64_t counterpart)
{
	uint32_t number = share_number(&map->line_of_key, key, counterpart, map->lines.count);
	if (number == map->lines.count)
		vec_push(&map->lines, (struct line_numbering){.functions = {NO_INDEX, NO_INDEX}});
	return number;
}

static uint32_t number_function(struct source_map *map, uint64_t key, uint64_t counterpart)
{
	uint32_t number =
		share_number(&map->function_of_key, key, counterpart, map->functions.count);
	if (number == map->functions.count) {
		vec_push(&map->functions, ARENA_NEW(&map->arena, struct function_numbering, 1));
		map->functions.items[number]->whole_line = NO_INDEX;
	}
	return number;
}

static struct module_numbering *module_entry(struct source_map *map, enum side side,
					     const struct module *module)
{
	const struct run *run = map->positions->views[side]->run;
	assert(module >= run->modules && module < run->modules + run->module_count);
	return &map->modules[side][module - run->modules];
}

/* NULL if the module has no counterpart. */
static struct module_numbering *other_module(struct source_map *map,
					     const struct module_numbering *module)
{
	const enum side other = other_side(module->side);
	return module->pair ? module_entry(map, other, module->pair->modules[other]) : NULL;
}

static uint64_t line_key(const struct module_numbering *module, uint32_t file, uint32_t number)
{
	return hash_mix(hash_mix(module->salt, hash_text(module->index->files.items[file].path)),
			number);
}

static uint64_t definition_key(const struct module_numbering *module, uint32_t file,
			       uint32_t first_line, const struct source_function *function)
{
	return hash_mix(line_key(module, file, first_line),
			first_line ? source_function_word(function) : name_hash(function->name));
}

static uint64_t function_key(const struct module_numbering *module, uint32_t id)
{
	const struct source_function *function = &module->index->functions.items[id];
	return definition_key(module, function->file, function->first_line, function);
}

/* Another instance of its template may be held, though its own counterpart is not. */
static uint64_t counterpart_key(struct source_map *map, const struct module_numbering *module,
				uint32_t id)
{
	const struct source_function *function = &module->index->functions.items[id];
	const struct compared_file *file = &module->index->files.items[function->file];
	if (function->partner != NO_INDEX)
		return function_key(other_module(map, module), function->partner);
	struct line_fate fate = {.file = file->partner, .number = function->first_line};
	if (file->is_diffed)
		fate = source_diff_fate(module->pair, module->side, function->file, fate.number);
	if (fate.file == NO_INDEX || !fate.number || !source_function_word(function))
		return function_key(module, id);
	return definition_key(other_module(map, module), fate.file, fate.number, function);
}

static void hold(struct source_map *map, struct module_numbering *module, uint32_t number,
		 struct function_version version)
{
	struct function_numbering *function = map->functions.items[number];
	struct function_version *own = &function->facts.sides[module->side];
	version.presence = PRESENCE_HELD;
	version.module = module->module;
	if (own->presence != PRESENCE_HELD)
		*own = version;
	else if (own->path == version.path)
		own->last_line = MAX(own->last_line, version.last_line);
	function->modules[module->side] = module;
}

static void hold_function(struct source_map *map, struct module_numbering *module, uint32_t id,
			  uint32_t number)
{
	const struct source_function *function = &module->index->functions.items[id];
	struct compared_file *file = &module->index->files.items[function->file];
	module->of_function[id] = number;
	hold(map, module, number,
	     (struct function_version){.name = function->name,
				       .display = function->display,
				       .path = file->path,
				       .source = file->source ? file : NULL,
				       .first_line = source_function_start(module->index, function),
				       .last_line = function->last_line});
}

/* What is compiled from an included file counts with the definition that includes it. */
static void number_source_functions(struct source_map *map, struct module_numbering *module)
{
	const struct source_index *index = module->index;
	CLEANUP(map_free) struct map defined = {0};
	for (uint32_t i = 0; i < index->functions.count; i++) {
		const struct source_function *function = &index->functions.items[i];
		if (!function->first_line)
			continue;
		uint32_t number = number_function(map, function_key(module, i),
						  counterpart_key(map, module, i));
		hold_function(map, module, i, number);
		map_put(&defined, name_hash(function->name), number);
	}
	for (uint32_t i = 0; i < index->functions.count; i++) {
		const struct source_function *function = &index->functions.items[i];
		if (function->first_line)
			continue;
		uint32_t number = map_get(&defined, name_hash(function->name));
		if (number == NO_INDEX)
			number = number_function(map, function_key(module, i),
						 counterpart_key(map, module, i));
		hold_function(map, module, i, number);
	}
}

/* In related modules equal names have one key, even if the code of one of them is not known. */
static uint64_t symbol_key(const struct module_numbering *module, const struct function *function)
{
	uint64_t salt =
		module->pair && module->pair->related ? (uintptr_t)module->pair : module->salt;
	if (!function || !function->symbol)
		return hash_mix(module->pair ? (uintptr_t)module->pair : salt, 0);
	return hash_mix(hash_mix(salt, name_hash(function->symbol)), function->is_plt);
}

static uint32_t number_symbol(struct source_map *map, struct module_numbering *module,
			      const struct function *function)
{
	const bool named = function && function->symbol;
	uint64_t key = symbol_key(module, function), counterpart = key;
	if (named && module->pair && !module->pair->identical) {
		struct region region =
			region_of(map->positions, module->side,
				  (uint32_t)(module - map->modules[module->side]), function);
		if (region.compiled->partner != NO_INDEX &&
		    region_partner(region).compiled->function->symbol)
			counterpart = symbol_key(other_module(map, module),
						 region_partner(region).compiled->function);
	}
	uint32_t number = number_function(map, key, counterpart);
	hold(map, module, number,
	     (struct function_version){.name = named ? function->symbol : NULL,
				       .display = named ? function->display : NULL});
	return number;
}

/* Pieces come last, so that a function is known by its own name. */
static void number_symbols(struct source_map *map, struct module_numbering *module, bool pieces)
{
	for (size_t i = 0; i < module->module->function_count; i++) {
		const struct function *function = &module->module->functions[i];
		const uint32_t outermost = module->index->compiled_functions[i].source_function;
		if (function_is_piece(function) == pieces)
			module->of_symbol[i] = outermost == NO_INDEX
						       ? number_symbol(map, module, function)
						       : module->of_function[outermost];
	}
}

/* Pairing has no use for the lines of a module that has no counterpart, or the same build. */
static void choose_index(struct source_map *map, struct module_numbering *module)
{
	struct module_pair *pair = module->pair;
	module->is_numbered = true;
	module->is_mapped = pair && (!pair->identical || pair->wants_lines);
	module->salt = pair && !module->is_mapped ? (uintptr_t)pair : (uintptr_t)module;
	if (module->is_mapped) {
		module_pair_open(pair);
		module->index = &pair->indexes[module->side];
	} else {
		module->index = ARENA_NEW(&map->arena, struct source_index, 1);
		source_index_init(module->module, module->side, INDEX_LINES, module->index);
		vec_push(&map->own_indexes, module->index);
	}
	module->of_function = ARENA_NEW(&map->arena, uint32_t, module->index->functions.count);
	module->of_line = ARENA_NEW(&map->arena, uint32_t, module->index->lines.count);
	module->of_symbol = ARENA_NEW(&map->arena, uint32_t, module->module->function_count);
}

/* Numbers all the functions of a module and of its counterpart, unless that is done. */
static struct module_numbering *numbered(struct source_map *map, enum side side,
					 const struct module *module)
{
	struct module_numbering *own = module_entry(map, side, module), *both[SIDE_COUNT];
	if (own->is_numbered)
		return own;
	both[side] = own;
	both[other_side(side)] = other_module(map, own);
	for (enum side each = 0; each < SIDE_COUNT; each++)
		if (both[each])
			choose_index(map, both[each]);
	for (enum side each = 0; each < SIDE_COUNT; each++) {
		if (!both[each])
			continue;
		number_source_functions(map, both[each]);
		number_symbols(map, both[each], false);
		number_symbols(map, both[each], true);
	}
	return own;
}

static void place_line(struct line_numbering *line, enum side side, const char *path,
		       uint32_t number)
{
	line->paths[side] = path;
	line->numbers[side] = number;
}

/* `code` is the line in the index, if it has code. */
static uint32_t number_file_line(struct source_map *map, const struct module_numbering *module,
				 uint32_t file, uint32_t number, const struct indexed_line *code)
{
	const struct module_numbering *other = other_module(map, module);
	struct line_fate fate = {0};
	if (module->is_mapped && code)
		map_lines(module->pair, module->side, code->function);
	if (code && code->partner != NO_INDEX) {
		const struct indexed_line *partner = &other->index->lines.items[code->partner];
		fate = (struct line_fate){
			.file = other->index->functions.items[partner->function].file,
			.number = partner->number,
			.kept = true};
	} else if (module->is_mapped) {
		fate = source_diff_fate(module->pair, module->side, file, number);
	}
	const uint64_t key = line_key(module, file, number);
	const uint32_t line =
		number_line(map, key, fate.kept ? line_key(other, fate.file, fate.number) : key);
	const char *path = module->index->files.items[file].path;
	place_line(&map->lines.items[line], module->side, path, number);
	if (fate.kept)
		place_line(&map->lines.items[line], other->side,
			   other->index->files.items[fate.file].path, fate.number);
	else if (other && !module->is_mapped)
		place_line(&map->lines.items[line], other->side, path, number);
	return line;
}

bool source_map_line_at(const struct source_map *map, uint32_t line, enum side side,
			const char **path, uint32_t *number)
{
	assert(line < map->lines.count);
	*path = map->lines.items[line].paths[side];
	*number = map->lines.items[line].numbers[side];
	return *path;
}

/* The frame's line in the module's index, or NO_INDEX for code that goes by its symbol. */
static uint32_t indexed_line_of(const struct module_numbering *module,
				const struct function *function, const struct frame *frame)
{
	if (!function)
		return NO_INDEX;
	const size_t symbol = (size_t)(function - module->module->functions);
	assert(symbol < module->module->function_count);
	return frame && module->index->compiled_functions[symbol].row_lines
		       ? source_index_line_of(module->index, frame)
		       : NO_INDEX;
}

static uint32_t function_at(struct source_map *map, struct module_numbering *module,
			    const struct function *function, uint32_t line)
{
	if (line != NO_INDEX)
		return module->of_function[module->index->lines.items[line].function];
	return function ? module->of_symbol[function - module->module->functions]
			: number_symbol(map, module, NULL);
}

uint32_t source_map_locate_function(struct source_map *map, enum side side, const struct site *site)
{
	struct module_numbering *entry = numbered(map, side, site->module);
	return function_at(map, entry, site->function,
			   indexed_line_of(entry, site->function, site->frame));
}

struct source_position source_map_locate(struct source_map *map, enum side side,
					 const struct module *module,
					 const struct function *function, const struct frame *frame)
{
	struct module_numbering *entry = numbered(map, side, module);
	const uint32_t id = indexed_line_of(entry, function, frame);
	struct source_position position = {.function = function_at(map, entry, function, id)};
	if (id != NO_INDEX) {
		const struct indexed_line *line = &entry->index->lines.items[id];
		if (!entry->of_line[id])
			entry->of_line[id] =
				1 +
				number_file_line(map, entry,
						 entry->index->functions.items[line->function].file,
						 line->number, line);
		position.line = entry->of_line[id] - 1;
	} else {
		struct function_numbering *whole = map->functions.items[position.function];
		if (whole->whole_line == NO_INDEX)
			whole->whole_line = number_line(map, (uintptr_t)whole, (uintptr_t)whole);
		position.line = whole->whole_line;
	}
	map->lines.items[position.line].functions[side] = position.function;
	return position;
}

/* The innermost function that has the line between its definition and its last line with code. */
static const struct source_function *function_around(const struct source_index *index,
						     uint32_t file, uint32_t number)
{
	enum { MOST_NESTED = 256 };
	size_t rank = source_index_definitions_from(index, file, number + 1);
	for (size_t tried = 0; rank-- && tried < MOST_NESTED; tried++) {
		const struct source_function *function = source_index_definition(index, rank);
		if (function->file != file)
			break;
		if (source_function_start(index, function) <= number &&
		    number <= function->last_line)
			return function;
	}
	return NULL;
}

struct source_position source_map_locate_line(struct source_map *map, struct compared_file *source,
					      uint32_t number)
{
	const struct module_numbering *module = numbered(map, source->side, source->module);
	const struct source_index *index = module->index;
	const uint32_t file = (uint32_t)(source - index->files.items);
	const struct source_function *function = function_around(index, file, number);
	if (!function)
		return (struct source_position){NO_INDEX,
						number_file_line(map, module, file, number, NULL)};
	const struct indexed_line *code =
		function_line(index, function, source_function_lines_from(index, function, number));
	struct source_position position = {
		module->of_function[function - index->functions.items],
		number_file_line(map, module, file, number, code->number == number ? code : NULL)};
	if (code->number == number)
		map->lines.items[position.line].functions[source->side] = position.function;
	return position;
}

static uint32_t file_of_version(const struct module_numbering *module,
				const struct function_version *version)
{
	return (uint32_t)(version->source - module->index->files.items);
}

static bool has_edits(struct source_map *map, uint32_t number, enum side side)
{
	const struct function_numbering *function = map->functions.items[number];
	const struct function_version *version = &function->facts.sides[side];
	const struct module_numbering *module = function->modules[side];
	const struct diff_range range =
		source_diff_range(module->pair, side, file_of_version(module, version),
				  version->first_line, version->last_line);
	for (uint32_t i = range.begin; i < range.end; i++) {
		const struct diff_line *line = diff_line_at(module->pair, side, i);
		if (line->edited)
			return true;
		for (uint32_t copy = line->code; copy != NO_INDEX;
		     copy = module->index->lines.items[copy].next_copy)
			if (module->index->lines.items[copy].changed_function)
				return true;
	}
	return false;
}

/* Whether the other side's source has nothing in the place of the function's definition. */
static bool definition_is_gone(const struct module_numbering *module,
			       const struct function_version *version)
{
	const enum side other = other_side(module->side);
	struct line_fate fate = source_diff_fate(
		module->pair, module->side, file_of_version(module, version), version->first_line);
	if (fate.kept || !fate.edited)
		return false;
	struct substring word = symbol_written_name(version->display);
	if (word.size &&
	    source_index_knows(&module->pair->indexes[other], name_hash(version->name)))
		return false;
	const char *text = !fate.number
				   ? NULL
				   : compared_file_line(pair_file(module->pair, other, fate.file),
							fate.number, TEXT_WITHOUT_LITERALS);
	return !text || !word.size || !memmem(text, strlen(text), word.text, word.size);
}

const struct mapped_function *source_map_function(struct source_map *map, uint32_t function)
{
	assert(function < map->functions.count);
	struct function_numbering *entry = map->functions.items[function];
	for (enum side side = 0; side < SIDE_COUNT && !entry->is_complete; side++) {
		const struct function_version *version = &entry->facts.sides[side];
		if (!version->source || !version->source->is_diffed)
			continue;
		entry->facts.edited = entry->facts.edited || has_edits(map, function, side);
		enum presence *other = &entry->facts.sides[other_side(side)].presence;
		if (*other == PRESENCE_UNKNOWN && definition_is_gone(entry->modules[side], version))
			*other = PRESENCE_LACKED;
	}
	entry->is_complete = true;
	return &entry->facts;
}

static int compare_spans(const struct line_span *a, const struct line_span *b)
{
	int order = text_compare(a->path, b->path);
	if (order)
		return order;
	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->count, b->count);
}

static const struct line_span *latest_span(const struct source_edit *edit)
{
	return &edit->spans[edit->spans[SIDE_NEW].source ? SIDE_NEW : SIDE_OLD];
}

static int compare_edits(const void *left, const void *right)
{
	const struct source_edit *a = left, *b = right;
	int order = compare_spans(latest_span(a), latest_span(b));
	order = order ? order : compare_spans(&a->spans[SIDE_OLD], &b->spans[SIDE_OLD]);
	return order ? order : COMPARE(a->kind, b->kind);
}

const struct source_edit *source_map_edits(struct source_map *map, size_t *count)
{
	if (!map->edits_listed) {
		map->edits_listed = true;
		AUTO_FREE VEC(struct source_edit) all = {0};
		vec_for_each(pair, &map->positions->pairs.all) {
			if (!module_pair_may_have_edits(pair))
				continue;
			module_pair_open(pair);
			vec_for_each(edit, &pair->diff.edits)
				vec_push(&all, *edit);
		}
		vec_sort(&all, compare_edits);
		/* Several modules may be built from one header. */
		for (size_t i = 0; i < all.count; i++)
			if (!i || compare_edits(&all.items[i - 1], &all.items[i]))
				vec_push(&map->edits, all.items[i]);
	}
	*count = map->edits.count;
	return map->edits.items;
}

struct compared_file *source_map_file(struct source_map *map, enum side side,
				      const struct module *module, const char *path)
{
	struct source_index *index = numbered(map, side, module)->index;
	uint32_t file = path ? intern_find(&index->paths, path, strlen(path)) : NO_INDEX;
	return file != NO_INDEX && index->files.items[file].source ? &index->files.items[file]
								   : NULL;
}

const char *source_line_text(struct compared_file *source, uint32_t number)
{
	return compared_file_line(source, number, TEXT_AS_WRITTEN);
}

const char *source_line_code(struct compared_file *source, uint32_t number)
{
	return compared_file_line(source, number, TEXT_WITHOUT_LITERALS);
}
