/* One pass over a module's rows and basic blocks. */
#include "query/pair/source_index.h"

#include <assert.h>
#include <string.h>

#include "base/hash.h"
#include "base/sort.h"
#include "base/text.h"
#include "disasm/disasm.h"

enum { BRANCHES_COND = 1, BRANCHES_CALL = 2, BRANCHES_INDIRECT = 4 };

enum { PAGE_LINES = 16, CALL_CACHE_SIZE = 1024 };

/* Consecutive lines of a source function. Pages keep the tables small, and most rows in the last
 * one used. */
struct line_page {
	uint32_t function, first;
	uint32_t lines[PAGE_LINES]; /* an index plus 1, or 0 */
};

/* Strings and frames are shared within a module, so the caches go by their addresses. */
struct index_builder {
	struct source_index *index;
	struct map function_of_names, page_of_function, callee_of_pointer;
	uint64_t last_key;
	uint32_t last_page;
	struct {
		const struct frame *caller;
		uint32_t callee;
	} calls[CALL_CACHE_SIZE]; /* inlined calls that have been added */
};

uint64_t name_hash(const char *name)
{
	size_t length = strcspn(name, ".@");
	if (name[length] == '.')
		length = symbol_function_length(name);
	return hash_bytes(name, length);
}

uint64_t name_hash_without_numbers(const char *name)
{
	uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
	for (const char *at = name; *at; at++)
		if (*at != '#' && (*at < '0' || *at > '9'))
			hash = (hash ^ (unsigned char)*at) * 0x100000001b3U;
	return hash;
}

bool name_is_numbered(const char *display)
{
	/* Those of clang, of Go and of OpenMP. gcc and Rust put such names in braces. */
	static const char *const kinds[] = {"$_",     ".func",	   ".gowrap",	    ".deferwrap",
					    "-range", "._omp_fn.", ".omp_outlined."};
	if (!display || !strpbrk(display, "{$.-"))
		return false;
	for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
		for (const char *at = display; (at = strstr(at, kinds[i]));) {
			at += strlen(kinds[i]);
			if (*at >= '0' && *at <= '9')
				return true;
		}
	return strchr(display, '{');
}

bool module_has_lines(const struct module *module)
{
	for (size_t i = 0; i < module->function_count; i++)
		if (module->functions[i].row_count)
			return true;
	return false;
}

static uint32_t add_file(struct source_index *index, const char *path)
{
	uint32_t id = intern_add(&index->paths, path, strlen(path));
	if (id == index->files.count)
		vec_push(&index->files,
			 (struct compared_file){.path = path,
						.source = module_source(index->module, path),
						.module = index->module,
						.side = index->side,
						.partner = NO_INDEX});
	return id;
}

static uint32_t add_function(struct index_builder *builder, const struct frame *frame)
{
	struct source_index *index = builder->index;
	struct source_function function = {.name = frame->name ? frame->name : "",
					   .file = add_file(index, frame->file ? frame->file : ""),
					   .first_line = frame->first_line,
					   .partner = NO_INDEX};
	function.display = frame->display ? frame->display : function.name;
	function.is_numbered = name_is_numbered(function.display);
	function.name_hash = function.is_numbered ? name_hash_without_numbers(function.name)
						  : name_hash(function.name);
	uint64_t names =
		hash_mix(function.first_line ? function.name_hash : name_hash(function.name),
			 (uint64_t)function.file << 32 | function.first_line);
	uint32_t id = map_get_or_put(&builder->function_of_names, names,
				     (uint32_t)index->functions.count);
	if (id == index->functions.count) {
		vec_push(&index->functions, function);
		map_put(&index->names, function.name_hash, 0);
	}
	return id;
}

/* Cheaper than hash_mix(), since it is made for every row. */
static inline uint64_t page_key(const struct frame *frame)
{
	uint64_t numbers = (uint64_t)frame->first_line << 32 | frame->line / PAGE_LINES;
	return numbers * 0x9e3779b97f4a7c15U +
	       (uint64_t)(uintptr_t)frame->name * 0xd6e8feb86659fd93U +
	       (uint64_t)(uintptr_t)frame->file * 0x2545f4914f6cdd1dU;
}

uint32_t source_index_line_of(const struct source_index *index, const struct frame *frame)
{
	uint32_t page = map_get(&index->page_of_frame, page_key(frame));
	assert(page != NO_INDEX);
	return index->pages.items[page].lines[frame->line % PAGE_LINES] - 1;
}

static uint32_t add_page(struct index_builder *builder, const struct frame *frame, uint64_t key)
{
	struct source_index *index = builder->index;
	uint32_t id = map_get(&index->page_of_frame, key);
	if (id != NO_INDEX)
		return id;
	struct line_page page = {
		add_function(builder, frame), frame->line / PAGE_LINES * PAGE_LINES, {0}};
	id = map_get_or_put(&builder->page_of_function, (uint64_t)page.function << 32 | page.first,
			    (uint32_t)index->pages.count);
	if (id == index->pages.count)
		vec_push(&index->pages, page);
	map_put(&index->page_of_frame, key, id);
	return id;
}

static uint32_t add_line(struct index_builder *builder, const struct frame *frame)
{
	struct source_index *index = builder->index;
	uint64_t key = page_key(frame);
	if (key != builder->last_key || !index->pages.count) {
		builder->last_page = add_page(builder, frame, key);
		builder->last_key = key;
	}
	struct line_page *page = &index->pages.items[builder->last_page];
	uint32_t *slot = &page->lines[frame->line % PAGE_LINES];
	if (!*slot) {
		vec_push(&index->lines, (struct indexed_line){.function = page->function,
							      .number = frame->line,
							      .partner = NO_INDEX});
		index->functions.items[page->function].line_count++;
		*slot = (uint32_t)index->lines.count;
	}
	return *slot - 1;
}

/* An inlined call counts as a call, so that a change of inlining does not show. */
static void add_callers(struct index_builder *builder, const struct frame *caller, uint32_t callee)
{
	struct source_index *index = builder->index;
	for (; caller; caller = caller->caller) {
		size_t slot = (uintptr_t)caller / sizeof *caller % CALL_CACHE_SIZE;
		if (builder->calls[slot].caller == caller && builder->calls[slot].callee == callee)
			return;
		builder->calls[slot].caller = caller;
		builder->calls[slot].callee = callee;
		uint32_t id = add_line(builder, caller);
		struct indexed_line *call = &index->lines.items[id];
		call->callees |= callee_bit(index->functions.items[callee].name_hash);
		call->branches |= BRANCHES_CALL;
		callee = call->function;
	}
}

static uint64_t operation_bit(enum isa isa, const struct function *function, size_t row)
{
	uint32_t start = function->rows[row].offset;
	uint32_t end =
		row + 1 < function->row_count ? function->rows[row + 1].offset : function->size;
	if (!function->code || start >= end || end > function->size)
		return 0;
	return (uint64_t)1 << (disasm_opening(isa, function->code + start, end - start) *
				       0x9e3779b1U >>
			       26);
}

static uint64_t add_callee(struct index_builder *builder, const char *callee)
{
	uint32_t low_bits = map_get(&builder->callee_of_pointer, (uintptr_t)callee);
	if (low_bits == NO_INDEX) {
		uint64_t hash = name_hash(callee);
		map_put(&builder->index->names, hash, 0);
		low_bits = (uint16_t)hash;
		map_put(&builder->callee_of_pointer, (uintptr_t)callee, low_bits);
	}
	return callee_bit(low_bits);
}

static void add_branches(struct index_builder *builder, const struct compiled_function *compiled)
{
	const struct function *function = compiled->function;
	size_t row = 0;
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint64_t callee = block->callee ? add_callee(builder, block->callee) : 0;
		if (!compiled->row_lines)
			continue;
		while (row + 1 < function->row_count &&
		       function->rows[row + 1].offset <= block->last)
			row++;
		if (compiled->row_lines[row] == NO_INDEX)
			continue;
		struct indexed_line *line = &builder->index->lines.items[compiled->row_lines[row]];
		if (block->kind == BRANCH_COND) {
			line->branches |= BRANCHES_COND;
		} else if (block->kind == BRANCH_INDIRECT_CALL ||
			   block->kind == BRANCH_INDIRECT_JUMP) {
			line->branches |= BRANCHES_INDIRECT;
		} else if (block->kind == BRANCH_CALL ||
			   (callee && !symbol_owner_length(block->callee) &&
			    !function_is_piece(function))) {
			line->branches |= BRANCHES_CALL;
			line->callees |= callee;
		}
	}
}

static void add_rows(struct index_builder *builder, struct compiled_function *compiled)
{
	const struct function *function = compiled->function;
	struct source_index *index = builder->index;
	uint32_t *lines = ARENA_NEW(&index->arena, uint32_t, function->row_count);
	for (size_t i = 0; i < function->row_count; i++) {
		const struct frame *frame = function->rows[i].site;
		lines[i] = frame ? add_line(builder, frame) : NO_INDEX;
		if (!frame)
			continue;
		struct indexed_line *line = &index->lines.items[lines[i]];
		line->operations |= operation_bit(index->module->isa, function, i);
		add_callers(builder, frame->caller, line->function);
		if (compiled->row_lines)
			continue;
		while (frame->caller)
			frame = frame->caller;
		compiled->source_function =
			index->lines.items[source_index_line_of(index, frame)].function;
		compiled->row_lines = lines;
		struct source_function *outermost =
			&index->functions.items[compiled->source_function];
		if (!outermost->compiled_form && !function_is_piece(function))
			outermost->compiled_form = function;
	}
}

static void list_lines_by_function(struct source_index *index)
{
	vec_for_each(function, &index->functions) {
		function->lines = ARENA_NEW(&index->arena, uint32_t, function->line_count);
		function->line_count = 0;
	}
	AUTO_FREE VEC(uint64_t) order = {0};
	for (size_t i = 0; i < index->pages.count; i++)
		vec_push(&order, (uint64_t)index->pages.items[i].first << 32 | i);
	vec_sort(&order, compare_u64);
	vec_for_each(entry, &order) {
		const struct line_page *page = &index->pages.items[(uint32_t)*entry];
		struct source_function *function = &index->functions.items[page->function];
		for (size_t i = 0; i < PAGE_LINES; i++)
			if (page->lines[i])
				function->lines[function->line_count++] = page->lines[i] - 1;
	}
}

static uint64_t definition_key(uint32_t file, uint32_t first_line)
{
	return (uint64_t)file << 32 | first_line;
}

static void order_definitions(struct source_index *index)
{
	AUTO_FREE VEC(uint64_t) keys = {0};
	vec_for_each(function, &index->functions) {
		function->last_line =
			function_line(index, function, function->line_count - 1)->number;
		vec_push(&keys,
			 definition_key(function->file, source_function_start(index, function)));
	}
	index->by_definition = order_by_keys(keys.items, keys.count, NULL, NULL);
}

size_t source_index_definitions_from(const struct source_index *index, uint32_t file,
				     uint32_t number)
{
	size_t low = 0, high = index->functions.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct source_function *function = source_index_definition(index, middle);
		if (definition_key(function->file, source_function_start(index, function)) <
		    definition_key(file, number))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t source_function_lines_from(const struct source_index *index,
				    const struct source_function *function, uint32_t number)
{
	uint32_t low = 0, high = function->line_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (function_line(index, function, middle)->number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t source_function_word(const struct source_function *function)
{
	struct substring word = symbol_written_name(function->display);
	return word.size ? hash_bytes(word.text, word.size) : 0;
}

/* The ratios are those of optimised C. They only spare the tables most of their growing. */
static void reserve_for_rows(struct index_builder *builder)
{
	enum { ROWS_PER_LINE = 2, ROWS_PER_PAGE = 8 };
	struct source_index *index = builder->index;
	size_t rows = 0;
	for (size_t i = 0; i < index->module->function_count; i++)
		rows += index->module->functions[i].row_count;
	vec_reserve(&index->lines, rows / ROWS_PER_LINE);
	vec_reserve(&index->pages, rows / ROWS_PER_PAGE);
	map_reserve(&index->page_of_frame, rows / ROWS_PER_PAGE);
	map_reserve(&builder->page_of_function, rows / ROWS_PER_PAGE);
}

void source_index_init(const struct module *module, enum side side, enum index_detail detail,
		       struct source_index *ret)
{
	*ret = (struct source_index){.module = module, .side = side};
	ret->compiled_functions =
		ARENA_NEW(&ret->arena, struct compiled_function, module->function_count);
	struct index_builder builder = {.index = ret};
	if (detail == INDEX_LINES)
		reserve_for_rows(&builder);
	for (size_t i = 0; i < module->function_count; i++) {
		struct compiled_function *compiled = &ret->compiled_functions[i];
		*compiled = (struct compiled_function){.function = &module->functions[i],
						       .source_function = NO_INDEX,
						       .partner = NO_INDEX};
		if (detail == INDEX_COMPILED_FUNCTIONS)
			continue;
		if (compiled->function->symbol)
			map_put(&ret->names, name_hash(compiled->function->symbol), 0);
		if (detail == INDEX_LINES && !compiled->function->is_plt)
			add_rows(&builder, compiled);
		add_branches(&builder, compiled);
	}
	for (size_t i = 0; detail == INDEX_LINES && i < module->source_count; i++)
		add_file(ret, module->sources[i].path);
	list_lines_by_function(ret);
	order_definitions(ret);
	map_free(&builder.function_of_names);
	map_free(&builder.page_of_function);
	map_free(&builder.callee_of_pointer);
}

void source_index_free(struct source_index *index)
{
	vec_for_each(file, &index->files)
		compared_file_free(file);
	vec_free(&index->files);
	free(index->by_definition);
	vec_free(&index->functions);
	vec_free(&index->lines);
	vec_free(&index->pages);
	map_free(&index->page_of_frame);
	arena_free(&index->arena);
	map_free(&index->names);
	intern_free(&index->paths);
}
