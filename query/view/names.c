/* Tells whether what the user typed names a function or a module. */
#include "query/view/names.h"

#include <string.h>

#include "model/symbol.h"

static const char GAP[] = "..";

/* Whether `typed` matches the first `length` bytes of `name`. */
static bool matches_start(const char *typed, const char *name, size_t length)
{
	const char *end = name + length;
	for (bool after_gap = false;; after_gap = true) {
		const char *gap = strstr(typed, GAP);
		size_t size = gap ? (size_t)(gap - typed) : strlen(typed);
		size_t left = (size_t)(end - name);
		if (size > left)
			return false;
		if (!gap)
			return (after_gap || size == left) && !memcmp(end - size, typed, size);
		const char *found = memmem(name, after_gap ? left : size, typed, size);
		if (!found)
			return false;
		name = found + size;
		typed = gap + strlen(GAP);
	}
}

bool name_matches(const char *typed, const char *name)
{
	return name && matches_start(typed, name, strlen(name));
}

const char *name_list_next(struct arena *arena, const char **list)
{
	if (!*list)
		return NULL;
	const char *start = *list + strspn(*list, ", "), *end = start;
	for (int depth = 0; *end && (depth > 0 || *end != ','); end++)
		depth += (strchr("<(", *end) != NULL) - (strchr(">)", *end) != NULL);
	*list = end;
	return end > start ? arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

bool name_list_has(const char *list, const char *name)
{
	size_t length = name ? strlen(name) : 0;
	for (const char *item = list; length && item; item = strchr(item, ',')) {
		item += strspn(item, ", ");
		if (strncmp(item, name, length) == 0 && (item[length] == ',' || !item[length]))
			return true;
	}
	if (!length || !list || !strstr(list, GAP))
		return false;
	CLEANUP(arena_free) struct arena arena = {0};
	for (const char *typed; (typed = name_list_next(&arena, &list));)
		if (name_matches(typed, name))
			return true;
	return false;
}

bool module_is_named(const struct module *module, const char *list)
{
	return !list || name_list_has(list, module->name) || name_list_has(list, module->path);
}

static bool is_name_or_clone(const char *name, const char *typed)
{
	if (!name)
		return false;
	const char *clone = strstr(name, " [clone ");
	size_t stem = clone ? (size_t)(clone - name) : symbol_function_length(name);
	return name_matches(typed, name) || matches_start(typed, name, stem);
}

bool function_is_called(const struct function *function, const char *typed)
{
	return is_name_or_clone(function->symbol, typed) ||
	       is_name_or_clone(function->display, typed);
}

const struct frame *inlined_frame_called(const struct frame *site, const char *typed)
{
	for (; site && site->caller; site = site->caller)
		if (name_matches(typed, site->display) || name_matches(typed, site->name))
			return site;
	return NULL;
}

const struct frame *function_inlines(const struct function *function, const char *typed)
{
	const struct frame *copy = NULL;
	for (size_t i = 0; i < function->row_count && !copy; i++)
		copy = inlined_frame_called(function->rows[i].site, typed);
	return copy;
}

bool site_is_named(const struct frame *site, const char *list)
{
	for (; site; site = site->caller)
		if (name_list_has(list, site->display) || name_list_has(list, site->name))
			return true;
	return false;
}

const char *module_find_function(const struct module *module, struct suggestion *suggestion)
{
	for (size_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];
		if (function_is_called(function, suggestion->typed))
			return function->display;
		const struct frame *copy = function_inlines(function, suggestion->typed);
		if (copy)
			return copy->display;
		if (function->display)
			suggestion_offer(suggestion, function->display);
	}
	return NULL;
}
