/* One pass over a module's rows and basic blocks. */
#include "query/pair/source_index.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

enum { BRANCHES_COND = 1, BRANCHES_CALL = 2, BRANCHES_INDIRECT = 4 };

enum { PAGE_LINES = 16, CALL_CACHE_SIZE = 1024 };

/* Consecutive lines of a scope. Pages keep the tables small, and most rows in the last one used. */
struct line_page {
	uint32_t scope, first;
	uint32_t lines[PAGE_LINES]; /* an index plus 1, or 0 */
};

/* Strings and frames are shared within a module, so the caches go by their addresses. */
struct builder {
	struct outline *outline;
	struct map scope_of_names, page_of_scope, callee_of_pointer;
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
		length = symbol_stem_length(name);
	return hash_bytes(name, length);
}

bool module_has_lines(const struct module *module)
{
	for (size_t i = 0; i < module->function_count; i++)
		if (module->functions[i].row_count)
			return true;
	return false;
}

bool function_is_cold_part(const struct function *function)
{
	return function->symbol && strstr(function->symbol, ".cold");
}

static uint32_t add_file(struct outline *outline, const char *path)
{
	uint32_t index = intern_add(&outline->paths, path, strlen(path));
	if (index == outline->files.count)
		vec_push(&outline->files, (struct outline_file){.path = path, .partner = NO_INDEX});
	return index;
}

static uint32_t add_scope(struct builder *builder, const struct frame *frame)
{
	struct outline *outline = builder->outline;
	struct scope scope = {.name = frame->name ? frame->name : "",
			      .file = add_file(outline, frame->file ? frame->file : ""),
			      .first_line = frame->first_line,
			      .partner = NO_INDEX};
	scope.display = frame->display ? frame->display : scope.name;
	scope.name_hash = name_hash(scope.name);
	uint64_t names = hash_mix(scope.name_hash, (uint64_t)scope.file << 32 | scope.first_line);
	uint32_t index =
		map_get_or_put(&builder->scope_of_names, names, (uint32_t)outline->scopes.count);
	if (index == outline->scopes.count) {
		vec_push(&outline->scopes, scope);
		map_put(&outline->names, scope.name_hash, 0);
	}
	return index;
}

/* Cheaper than hash_mix(), since it is made for every row. */
static inline uint64_t page_key(const struct frame *frame)
{
	uint64_t numbers = (uint64_t)frame->first_line << 32 | frame->line / PAGE_LINES;
	return numbers * 0x9e3779b97f4a7c15U +
	       (uint64_t)(uintptr_t)frame->name * 0xd6e8feb86659fd93U +
	       (uint64_t)(uintptr_t)frame->file * 0x2545f4914f6cdd1dU;
}

uint32_t outline_line_of(const struct outline *outline, const struct frame *frame)
{
	uint32_t page = map_get(&outline->page_of_frame, page_key(frame));
	return outline->pages.items[page].lines[frame->line % PAGE_LINES] - 1;
}

static uint32_t add_page(struct builder *builder, const struct frame *frame, uint64_t key)
{
	struct outline *outline = builder->outline;
	uint32_t index = map_get(&outline->page_of_frame, key);
	if (index != NO_INDEX)
		return index;
	struct line_page page = {
		add_scope(builder, frame), frame->line / PAGE_LINES * PAGE_LINES, {0}};
	index = map_get_or_put(&builder->page_of_scope, (uint64_t)page.scope << 32 | page.first,
			       (uint32_t)outline->pages.count);
	if (index == outline->pages.count)
		vec_push(&outline->pages, page);
	map_put(&outline->page_of_frame, key, index);
	return index;
}

static uint32_t add_line(struct builder *builder, const struct frame *frame)
{
	struct outline *outline = builder->outline;
	uint64_t key = page_key(frame);
	if (key != builder->last_key || !outline->pages.count) {
		builder->last_page = add_page(builder, frame, key);
		builder->last_key = key;
	}
	struct line_page *page = &outline->pages.items[builder->last_page];
	uint32_t *slot = &page->lines[frame->line % PAGE_LINES];
	if (!*slot) {
		vec_push(&outline->lines, (struct outline_line){.scope = page->scope,
								.number = frame->line,
								.partner = NO_INDEX});
		outline->scopes.items[page->scope].line_count++;
		*slot = (uint32_t)outline->lines.count;
	}
	return *slot - 1;
}

/* An inlined call counts as a call, so that a change of inlining does not show. */
static void add_callers(struct builder *builder, const struct frame *caller, uint32_t callee)
{
	struct outline *outline = builder->outline;
	for (; caller; caller = caller->caller) {
		size_t slot = (uintptr_t)caller / sizeof *caller % CALL_CACHE_SIZE;
		if (builder->calls[slot].caller == caller && builder->calls[slot].callee == callee)
			return;
		builder->calls[slot].caller = caller;
		builder->calls[slot].callee = callee;
		uint32_t index = add_line(builder, caller);
		struct outline_line *call = &outline->lines.items[index];
		call->callees |= callee_bit(outline->scopes.items[callee].name_hash);
		call->branches |= BRANCHES_CALL;
		callee = call->scope;
	}
}

/* A row's size and first operation, which mostly survive a new choice of registers. */
static uint64_t operation_bit(enum isa isa, const struct function *function, size_t row)
{
	uint32_t start = function->rows[row].offset;
	uint32_t end =
		row + 1 < function->row_count ? function->rows[row + 1].offset : function->size;
	if (!function->code || start >= end || end > function->size)
		return 0;
	const unsigned char *code = function->code + start;
	uint32_t size = end - start;
	if (isa == ISA_ARM64 && size >= 4) {
		code += 3;
	} else if (isa == ISA_X86_64 && size > 1 && (*code & 0xf0) == 0x40) {
		code++;
		size--;
	}
	return (uint64_t)1 << ((size << 8 | *code) * 0x9e3779b1U >> 26);
}

static uint64_t add_callee(struct builder *builder, const char *callee)
{
	uint32_t low_bits = map_get(&builder->callee_of_pointer, (uintptr_t)callee);
	if (low_bits == NO_INDEX) {
		uint64_t hash = name_hash(callee);
		map_put(&builder->outline->names, hash, 0);
		low_bits = (uint16_t)hash;
		map_put(&builder->callee_of_pointer, (uintptr_t)callee, low_bits);
	}
	return callee_bit(low_bits);
}

static void add_branches(struct builder *builder, const struct routine *routine)
{
	const struct function *function = routine->function;
	size_t row = 0;
	for (size_t i = 0; i < function->block_count; i++) {
		const struct code_block *block = &function->blocks[i];
		uint64_t callee = block->callee ? add_callee(builder, block->callee) : 0;
		if (!routine->row_lines)
			continue;
		while (row + 1 < function->row_count &&
		       function->rows[row + 1].offset <= block->last)
			row++;
		if (routine->row_lines[row] == NO_INDEX)
			continue;
		struct outline_line *line = &builder->outline->lines.items[routine->row_lines[row]];
		if (block->kind == BRANCH_COND) {
			line->branches |= BRANCHES_COND;
		} else if (block->kind == BRANCH_INDIRECT_CALL ||
			   block->kind == BRANCH_INDIRECT_JUMP) {
			line->branches |= BRANCHES_INDIRECT;
		} else if (block->kind == BRANCH_CALL ||
			   (callee && !strstr(block->callee, ".cold") &&
			    !function_is_cold_part(function))) {
			line->branches |= BRANCHES_CALL;
			line->callees |= callee;
		}
	}
}

static void add_rows(struct builder *builder, struct routine *routine)
{
	const struct function *function = routine->function;
	struct outline *outline = builder->outline;
	uint32_t *lines = ARENA_NEW(&outline->arena, uint32_t, function->row_count);
	for (size_t i = 0; i < function->row_count; i++) {
		const struct frame *frame = function->rows[i].site;
		lines[i] = frame ? add_line(builder, frame) : NO_INDEX;
		if (!frame)
			continue;
		struct outline_line *line = &outline->lines.items[lines[i]];
		line->operations |= operation_bit(outline->module->isa, function, i);
		add_callers(builder, frame->caller, line->scope);
		if (routine->row_lines)
			continue;
		while (frame->caller)
			frame = frame->caller;
		routine->scope = outline->lines.items[outline_line_of(outline, frame)].scope;
		routine->row_lines = lines;
	}
}

static void list_lines_by_scope(struct outline *outline)
{
	vec_for_each(scope, &outline->scopes) {
		scope->lines = ARENA_NEW(&outline->arena, uint32_t, scope->line_count);
		scope->line_count = 0;
	}
	AUTO_FREE VEC(uint64_t) order = {0};
	for (size_t i = 0; i < outline->pages.count; i++)
		vec_push(&order, (uint64_t)outline->pages.items[i].first << 32 | i);
	vec_sort(&order, compare_u64);
	vec_for_each(entry, &order) {
		const struct line_page *page = &outline->pages.items[(uint32_t)*entry];
		struct scope *scope = &outline->scopes.items[page->scope];
		for (size_t i = 0; i < PAGE_LINES; i++)
			if (page->lines[i])
				scope->lines[scope->line_count++] = page->lines[i] - 1;
	}
}

/* The ratios are those of optimised C. They only spare the tables most of their growing. */
static void reserve_for_rows(struct builder *builder)
{
	enum { ROWS_PER_LINE = 2, ROWS_PER_PAGE = 8 };
	struct outline *outline = builder->outline;
	size_t rows = 0;
	for (size_t i = 0; i < outline->module->function_count; i++)
		rows += outline->module->functions[i].row_count;
	vec_reserve(&outline->lines, rows / ROWS_PER_LINE);
	vec_reserve(&outline->pages, rows / ROWS_PER_PAGE);
	map_reserve(&outline->page_of_frame, rows / ROWS_PER_PAGE);
	map_reserve(&builder->page_of_scope, rows / ROWS_PER_PAGE);
}

void outline_init(const struct module *module, enum outline_detail detail, struct outline *ret)
{
	*ret = (struct outline){.module = module};
	ret->routines = ARENA_NEW(&ret->arena, struct routine, module->function_count);
	struct builder builder = {.outline = ret};
	if (detail == OUTLINE_LINES)
		reserve_for_rows(&builder);
	for (size_t i = 0; i < module->function_count; i++) {
		struct routine *routine = &ret->routines[i];
		*routine = (struct routine){
			.function = &module->functions[i], .scope = NO_INDEX, .partner = NO_INDEX};
		if (detail == OUTLINE_ROUTINES)
			continue;
		if (routine->function->symbol)
			map_put(&ret->names, name_hash(routine->function->symbol), 0);
		if (detail == OUTLINE_LINES && !routine->function->is_plt)
			add_rows(&builder, routine);
		add_branches(&builder, routine);
	}
	list_lines_by_scope(ret);
	map_free(&builder.scope_of_names);
	map_free(&builder.page_of_scope);
	map_free(&builder.callee_of_pointer);
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->files);
	vec_free(&outline->scopes);
	vec_free(&outline->lines);
	vec_free(&outline->pages);
	map_free(&outline->page_of_frame);
	arena_free(&outline->arena);
	map_free(&outline->names);
	intern_free(&outline->paths);
}
