/* Look-ups in the model of a build. */
#include "model/code.h"

#include <string.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/vec.h"

static int function_ends_by(const void *item, const void *key)
{
	const struct function *function = item;
	uint64_t address = *(const uint64_t *)key;
	return function->address <= address && address - function->address >= function->size ? -1
											     : 0;
}

const struct function *module_function_from(const struct module *module, uint64_t address)
{
	if (!module->function_count)
		return module->functions;
	return module->functions + lower_bound(module->functions, module->function_count,
					       sizeof *module->functions, &address,
					       function_ends_by);
}

const struct function *module_function_at(const struct module *module, uint64_t address)
{
	if (!module->function_count)
		return NULL;
	const struct function *function = module_function_from(module, address);
	bool found = function < module->functions + module->function_count &&
		     function->address <= address;
	return found ? function : NULL;
}

const struct function *module_function_near(const struct module *module,
					    const struct function *guess, uint64_t address)
{
	if (guess && address - guess->address < guess->size)
		return guess;
	return module_function_at(module, address);
}

/* Rows and blocks both begin with their offset. */
static size_t piece_index(const struct function *function, uint64_t address, const void *pieces,
			  size_t count, size_t size)
{
	if (address - function->address >= function->size)
		return count;
	uint32_t after = (uint32_t)(address - function->address) + 1;
	size_t next = lower_bound(pieces, count, size, &after, compare_u32);
	return next ? next - 1 : count;
}

size_t function_row_index(const struct function *function, uint64_t address)
{
	return piece_index(function, address, function->rows, function->row_count,
			   sizeof *function->rows);
}

size_t function_block_index(const struct function *function, uint64_t address)
{
	return piece_index(function, address, function->blocks, function->block_count,
			   sizeof *function->blocks);
}

const struct frame *function_site_at(const struct function *function, uint64_t address)
{
	if (!function)
		return NULL;
	size_t row = function_row_index(function, address);
	return row < function->row_count ? function->rows[row].site : NULL;
}

static int compare_source_path(const void *item, const void *path)
{
	return strcmp(((const struct source_file *)item)->path, path);
}

static int compare_detail_offsets(const void *row, const void *offset)
{
	return COMPARE(((const struct detail_row *)row)->offset, *(const uint64_t *)offset);
}

const struct frame_detail *function_detail_at(const struct function *function, uint64_t address)
{
	uint64_t after = address - function->address + 1;
	size_t passed = lower_bound(function->details, function->detail_count,
				    sizeof *function->details, &after, compare_detail_offsets);
	return passed ? function->details[passed - 1].detail : NULL;
}

bool module_is_library(const struct module *module)
{
	return module->name[0] == '[' || strstr(module->name, ".so");
}

const char *function_link_name(const struct function *function)
{
	return function->full_symbol ? function->full_symbol : function->symbol;
}

const struct source_file *module_source(const struct module *module, const char *path)
{
	size_t at = lower_bound(module->sources, module->source_count, sizeof *module->sources,
				path, compare_source_path);
	bool found = at < module->source_count && strcmp(module->sources[at].path, path) == 0;
	return found ? &module->sources[at] : NULL;
}

/* The length of the compiler suffix at `dot`, or 0. Chain ids rest on this list. */
static size_t suffix_length(const char *dot)
{
	static const char *const numbered[] = {".cold.",      ".part.",	    ".isra.",
					       ".constprop.", ".lto_priv.", ".llvm."};
	for (size_t i = 0; i < ARRAY_COUNT(numbered); i++) {
		size_t length = strlen(numbered[i]);
		size_t digits =
			text_starts_with(dot, numbered[i]) ? strspn(dot + length, "0123456789") : 0;
		if (digits)
			return length + digits;
	}
	return text_starts_with(dot, ".cold") ? strlen(".cold") : 0;
}

size_t symbol_stem_length(const char *symbol)
{
	for (const char *dot = *symbol ? strchr(symbol + 1, '.') : NULL; dot;
	     dot = strchr(dot + 1, '.')) {
		const char *rest = dot;
		for (size_t length; (length = suffix_length(rest));)
			rest += length;
		if (!*rest)
			return (size_t)(dot - symbol);
	}
	return strlen(symbol);
}

static uint32_t hash_without_spaces(const char *line, size_t length, struct buffer *scratch)
{
	char *kept = buffer_reserve(scratch, length);
	size_t count = 0;
	for (size_t i = 0; i < length; i++)
		if (line[i] != ' ' && (line[i] < '\t' || line[i] > '\r'))
			kept[count++] = line[i];
	if (!count)
		return 0;
	uint32_t hash = (uint32_t)hash_bytes(kept, count);
	return hash ? hash : 1;
}

uint32_t source_line_hash(const char *line, size_t length)
{
	CLEANUP(buffer_free) struct buffer scratch = {0};
	return hash_without_spaces(line, length, &scratch);
}

void source_file_init(struct arena *arena, const char *path, const char *text, size_t size,
		      bool keep_text, struct source_file *ret)
{
	size_t mark = byte_order_mark_size(text, size);
	text += mark;
	size -= mark;
	CLEANUP(buffer_free) struct buffer scratch = {0};
	AUTO_FREE VEC(uint32_t) hashes = {0};
	for (size_t at = 0; at < size;) {
		const char *newline = memchr(text + at, '\n', size - at);
		size_t length = newline ? (size_t)(newline - text) - at : size - at;
		vec_push(&hashes, hash_without_spaces(text + at, length, &scratch));
		at += length + 1;
	}
	*ret = (struct source_file){
		.path = arena_strdup(arena, path),
		.line_hashes = ARENA_COPY_VEC(arena, &hashes),
		.line_count = (uint32_t)hashes.count,
		.text = keep_text ? arena_strndup(arena, text, size) : NULL,
		.text_size = keep_text ? size : 0,
	};
}

uint32_t module_line_hash(const struct module *module, const char *file, uint32_t line)
{
	const struct source_file *source = file ? module_source(module, file) : NULL;
	return source && line && line <= source->line_count ? source->line_hashes[line - 1] : 0;
}
