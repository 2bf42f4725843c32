/* Parses lines of the form "START SIZE NAME", with numbers in hex. */
#include "ingest/elf/jit_map.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

static bool parse_line(char *line, struct raw_symbol *ret)
{
	char *after_start, *after_size;
	uint64_t start = strtoull(line, &after_start, 16);
	uint64_t size = strtoull(after_start, &after_size, 16);
	char *name = after_size + strspn(after_size, " \t");
	for (size_t length = strlen(name); length && strchr(" \t", name[length - 1]);)
		name[--length] = '\0';
	*ret = (struct raw_symbol){.address = start, .name = name, .size = (uint32_t)size};
	return after_size != after_start && name != after_size && *name && size <= UINT32_MAX &&
	       start + size >= start;
}

/* Names point into the text, so their addresses are in the order of the lines. */
static int compare_entries(const void *left_item, const void *right_item)
{
	const struct raw_symbol *left = left_item, *right = right_item;
	return left->address != right->address ? COMPARE(left->address, right->address)
					       : COMPARE(left->name, right->name);
}

struct error *jit_map_read(const char *path, struct arena *names, struct symbol_facts *facts,
			   struct warnings *warnings)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	if (!file_read(path, SYMBOL_LIST_LIMIT, &contents))
		return errno == ENOENT || errno == ENOTDIR
			       ? NULL
			       : symbol_list_error(path, JIT_MAP_REMEDY);
	buffer_text(&contents);
	char *text = contents.data;
	AUTO_FREE VEC(struct raw_symbol) entries = {0};
	size_t unreadable = 0, replaced = 0;
	for (char *line; (line = take_line(&text));) {
		struct raw_symbol entry;
		if (!parse_line(line, &entry))
			unreadable += line[strspn(line, " \t")] != '\0';
		else if (entry.size)
			vec_push(&entries, entry);
	}
	vec_sort(&entries, compare_entries);
	size_t kept = 0;
	vec_for_each(entry, &entries) {
		struct raw_symbol *last = kept ? &entries.items[kept - 1] : NULL;
		if (!last || entry->address - last->address >= last->size) {
			entries.items[kept++] = *entry;
			continue;
		}
		replaced += strcmp(last->name, entry->name) != 0;
		if (entry->name > last->name)
			*last = *entry;
	}
	entries.count = kept;
	vec_for_each(entry, &entries) {
		entry->name = arena_strdup(names, entry->name);
		vec_push(&facts->symbols, *entry);
	}
	if (!kept)
		return error_new("%s names no code; " JIT_MAP_REMEDY, path);
	if (unreadable)
		warnings_add(warnings,
			     "%s: %zu of its lines cannot be read, and name no code; each "
			     "must be START SIZE NAME, with the numbers in hex",
			     path, unreadable);
	if (replaced)
		warnings_add(warnings,
			     "%s: later code took the place of %zu of its entries, whose "
			     "samples go to that code; for exact names use perf inject --jit",
			     path, replaced);
	return NULL;
}
