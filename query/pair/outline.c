/* One pass over a module's rows and basic blocks. */
#include "query/pair/outline.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

enum { BRANCHES_COND = 1, BRANCHES_CALL = 2, BRANCHES_INDIRECT = 4 };

/* Strings and frames are shared within a module, so the caches go by their addresses. */
struct builder {
	struct outline *outline;
	struct arena *arena;
	struct map frame_of_pointer, scope_of_pointers, scope_of_names, line_of_number;
	struct map callee_of_pointer;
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
	uint64_t pointers = hash_mix(hash_mix(frame->first_line, (uintptr_t)frame->name << 16),
				     (uintptr_t)frame->file);
	uint32_t index = map_get(&builder->scope_of_pointers, pointers);
	if (index != NO_INDEX)
		return index;
	struct scope scope = {.name = frame->name ? frame->name : "",
			      .file = add_file(outline, frame->file ? frame->file : ""),
			      .first_line = frame->first_line,
			      .partner = NO_INDEX};
	scope.display = frame->display ? frame->display : scope.name;
	scope.name_hash = name_hash(scope.name);
	uint64_t names = hash_mix(scope.name_hash, (uint64_t)scope.file << 32 | scope.first_line);
	index = map_get_or_put(&builder->scope_of_names, names, (uint32_t)outline->scopes.count);
	if (index == outline->scopes.count) {
		vec_push(&outline->scopes, scope);
		map_put(&outline->names, scope.name_hash, 0);
	}
	map_put(&builder->scope_of_pointers, pointers, index);
	return index;
}

static uint32_t add_line(struct builder *builder, uint32_t scope, uint32_t number)
{
	struct outline *outline = builder->outline;
	uint32_t index = map_get_or_put(&builder->line_of_number, (uint64_t)scope << 32 | number,
					(uint32_t)outline->lines.count);
	if (index == outline->lines.count) {
		vec_push(&outline->lines, (struct outline_line){.scope = scope,
								.number = number,
								.partner = NO_INDEX});
		outline->scopes.items[scope].line_count++;
	}
	return index;
}

static struct outline_line *line_of_frame(const struct outline *outline, uint32_t frame)
{
	return &outline->lines.items[outline->frames.items[frame].line];
}

static uint32_t add_frame(struct builder *builder, const struct frame *frame)
{
	if (!frame)
		return NO_INDEX;
	struct outline *outline = builder->outline;
	uint32_t index = map_get(&builder->frame_of_pointer, (uintptr_t)frame);
	if (index != NO_INDEX)
		return index;
	uint32_t caller = add_frame(builder, frame->caller);
	uint32_t scope = add_scope(builder, frame);
	if (caller != NO_INDEX) {
		/* An inlined call counts as a call, so that a change of inlining does not show. */
		struct outline_line *call = line_of_frame(outline, caller);
		call->callees |= callee_bit(outline->scopes.items[scope].name_hash);
		call->branches |= BRANCHES_CALL;
	}
	index = (uint32_t)outline->frames.count;
	vec_push(&outline->frames,
		 (struct outline_frame){add_line(builder, scope, frame->line), caller, 0});
	map_put(&builder->frame_of_pointer, (uintptr_t)frame, index);
	return index;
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
		if (!routine->row_frames)
			continue;
		while (row + 1 < function->row_count &&
		       function->rows[row + 1].offset <= block->last)
			row++;
		if (routine->row_frames[row] == NO_INDEX)
			continue;
		struct outline_line *line =
			line_of_frame(builder->outline, routine->row_frames[row]);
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
	uint32_t *frames = ARENA_NEW(builder->arena, uint32_t, function->row_count);
	for (size_t i = 0; i < function->row_count; i++) {
		uint32_t frame = frames[i] = add_frame(builder, function->rows[i].site);
		if (frame == NO_INDEX)
			continue;
		line_of_frame(outline, frame)->operations |=
			operation_bit(outline->module->isa, function, i);
		if (routine->scope != NO_INDEX)
			continue;
		while (outline->frames.items[frame].caller != NO_INDEX)
			frame = outline->frames.items[frame].caller;
		routine->scope = line_of_frame(outline, frame)->scope;
		routine->row_frames = frames;
	}
}

static void list_lines_by_scope(struct outline *outline, struct arena *arena)
{
	AUTO_FREE VEC(uint64_t) order = {0};
	vec_for_each(scope, &outline->scopes) {
		scope->lines = ARENA_NEW(arena, uint32_t, scope->line_count);
		scope->line_count = 0;
	}
	for (uint32_t i = 0; i < outline->lines.count; i++) {
		struct scope *scope = &outline->scopes.items[outline->lines.items[i].scope];
		scope->lines[scope->line_count++] = i;
	}
	vec_for_each(scope, &outline->scopes) {
		order.count = 0;
		for (uint32_t i = 0; i < scope->line_count; i++)
			vec_push(&order, (uint64_t)scope_line(outline, scope, i)->number << 32 |
						 scope->lines[i]);
		vec_sort(&order, compare_u64);
		for (size_t i = 0; i < order.count; i++)
			scope->lines[i] = (uint32_t)order.items[i];
	}
}

void outline_init(const struct module *module, bool use_lines, struct arena *arena,
		  struct outline *ret)
{
	*ret = (struct outline){.module = module,
				.routines =
					ARENA_NEW(arena, struct routine, module->function_count)};
	struct builder builder = {.outline = ret, .arena = arena};
	for (size_t i = 0; i < module->function_count; i++) {
		struct routine *routine = &ret->routines[i];
		*routine = (struct routine){
			.function = &module->functions[i], .scope = NO_INDEX, .partner = NO_INDEX};
		if (routine->function->symbol)
			map_put(&ret->names, name_hash(routine->function->symbol), 0);
		if (use_lines && !routine->function->is_plt)
			add_rows(&builder, routine);
		add_branches(&builder, routine);
	}
	list_lines_by_scope(ret, arena);
	map_free(&builder.frame_of_pointer);
	map_free(&builder.scope_of_pointers);
	map_free(&builder.scope_of_names);
	map_free(&builder.line_of_number);
	map_free(&builder.callee_of_pointer);
}

void outline_free(struct outline *outline)
{
	vec_free(&outline->files);
	vec_free(&outline->scopes);
	vec_free(&outline->lines);
	vec_free(&outline->frames);
	map_free(&outline->names);
	intern_free(&outline->paths);
}
