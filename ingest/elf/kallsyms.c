/* Parses lines of the form "ADDRESS TYPE NAME [MODULE]". */
#include "ingest/elf/kallsyms.h"

#include <string.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

enum { NOTES_LIMIT = 1 << 20, PAGE_MASK = 0xfff };

struct kernel_symbol {
	uint64_t address;
	const char *name, *module;
	char type;
};

struct kallsyms {
	char *path;
	struct buffer text; /* the names point into it */
	VEC(struct kernel_symbol) symbols;
};

static bool parse_line(char *line, struct kernel_symbol *ret)
{
	char *rest;
	ret->address = strtoull(line, &rest, 16);
	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	ret->type = rest[1];
	ret->name = strtok_r(rest + 3, " \t", &rest);
	ret->module = ret->name ? strtok_r(NULL, " \t[]", &rest) : NULL;
	return ret->name;
}

struct error *kallsyms_read(const char *path, bool named, struct kallsyms **ret)
{
	static const char remedy[] = "--kallsyms takes a copy of /proc/kallsyms, made as root";
	CLEANUP(kallsyms_destroyp) struct kallsyms *kallsyms = xcalloc(1, sizeof *kallsyms);
	kallsyms->path = xstrdup(path);
	if (!(named ? file_read_named : file_read)(path, SYMBOL_LIST_LIMIT, &kallsyms->text))
		return symbol_list_error(path, remedy);
	buffer_text(&kallsyms->text);
	bool has_lines = false;
	for (char *rest = kallsyms->text.data, *line; (line = take_line(&rest));) {
		struct kernel_symbol symbol;
		if (!parse_line(line, &symbol))
			continue;
		has_lines = true;
		if (symbol.address)
			vec_push(&kallsyms->symbols, symbol);
	}
	if (!kallsyms->symbols.count)
		return error_new("%s: %s; %s", path,
				 has_lines ? "all its addresses are hidden"
					   : "not a list of symbols",
				 remedy);
	*ret = STEAL(kallsyms);
	return NULL;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	free(kallsyms->path);
	buffer_free(&kallsyms->text);
	vec_free(&kallsyms->symbols);
	free(kallsyms);
}

const char *kallsyms_path(const struct kallsyms *kallsyms)
{
	return kallsyms->path;
}

uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name)
{
	for (size_t i = 0; i < kallsyms->symbols.count; i++) {
		const struct kernel_symbol *symbol = &kallsyms->symbols.items[i];
		if (!symbol->module && strcmp(symbol->name, name) == 0)
			return symbol->address;
	}
	return 0;
}

static bool is_code(const struct kernel_symbol *symbol)
{
	return strchr("TtWw", symbol->type) && symbol->name[0] != '$';
}

uint64_t kallsyms_module_start(const struct kallsyms *kallsyms, const char *module)
{
	uint64_t lowest = 0;
	for (size_t i = 0; i < kallsyms->symbols.count; i++) {
		const struct kernel_symbol *symbol = &kallsyms->symbols.items[i];
		if (text_equal(symbol->module, module) && is_code(symbol) &&
		    (!lowest || symbol->address < lowest))
			lowest = symbol->address;
	}
	return lowest & ~(uint64_t)PAGE_MASK;
}

void kallsyms_add_symbols(const struct kallsyms *kallsyms, const char *module, uint64_t shift,
			  struct arena *names, struct symbol_facts *facts)
{
	CLEANUP(map_free) struct map by_address = {0};
	uint64_t last = 0;
	for (size_t i = 0; i < kallsyms->symbols.count; i++) {
		const struct kernel_symbol *symbol = &kallsyms->symbols.items[i];
		uint64_t address = symbol->address + shift;
		if (!text_equal(symbol->module, module) || symbol->name[0] == '$' ||
		    address > UINT64_MAX - 2 * (uint64_t)PAGE_MASK)
			continue;
		if (!is_code(symbol) || strcmp(symbol->name, "_etext") == 0) {
			vec_push(&facts->barriers, address);
			continue;
		}
		/* Of aliases perf shows the last that is listed. */
		uint32_t index =
			map_get_or_put(&by_address, address, (uint32_t)facts->symbols.count);
		vec_extend_to(&facts->symbols, (size_t)index + 1);
		facts->symbols.items[index] = (struct raw_symbol){
			.address = address, .name = arena_strdup(names, symbol->name)};
		last = MAX(last, address);
	}
	/* The list has no sizes. As in perf, the last function ends with the next page. */
	vec_push(&facts->barriers, (last + 2 * (uint64_t)PAGE_MASK + 1) & ~(uint64_t)PAGE_MASK);
}

bool running_kernel_has_id(const char *module, const struct build_id *id)
{
	AUTO_FREE char *path = module ? xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module)
				      : xstrdup("/sys/kernel/notes");
	CLEANUP(buffer_free) struct buffer notes = {0};
	if (!id->size || !file_read(path, NOTES_LIMIT, &notes))
		return false;
	struct cursor cur = cursor_over(notes.data, notes.size);
	while (cur.left && !cur.overrun) {
		uint64_t name_size = cursor_u32(&cur), size = cursor_u32(&cur);
		uint32_t type = cursor_u32(&cur);
		const char *name = cursor_take(&cur, (name_size + 3) / 4, 4);
		const void *bytes = cursor_take(&cur, (size + 3) / 4, 4);
		if (bytes && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    memcmp(name, "GNU", 4) == 0) {
			struct build_id own = {.size = (uint8_t)MIN(size, BUILD_ID_MAX)};
			memcpy(own.bytes, bytes, own.size);
			return build_ids_match(&own, id);
		}
	}
	return false;
}
