/* Which rows a query shows. */
#include "query/selection.h"

#include <string.h>

bool name_list_has(const char *list, const char *name)
{
	size_t length = name ? strlen(name) : 0;
	for (const char *item = list; length && item; item = strchr(item, ',')) {
		item += strspn(item, ", ");
		if (strncmp(item, name, length) == 0 && (item[length] == ',' || !item[length]))
			return true;
	}
	return false;
}

static bool has_dso(const struct selection *selection, const struct module *module)
{
	return !selection->dsos || name_list_has(selection->dsos, module->name) ||
	       name_list_has(selection->dsos, module->path);
}

bool selection_has_function(const struct selection *selection, const struct view_function *function)
{
	return has_dso(selection, function->module) &&
	       (!selection->symbols || name_list_has(selection->symbols, function->display) ||
		name_list_has(selection->symbols, function->symbol));
}

static bool names_place(const char *list, const struct function *function,
			const struct frame *frame)
{
	if (function &&
	    (name_list_has(list, function->display) || name_list_has(list, function->symbol)))
		return true;
	for (; frame; frame = frame->caller)
		if (name_list_has(list, frame->display) || name_list_has(list, frame->name))
			return true;
	return false;
}

bool selection_has_block(const struct selection *selection, const struct view_block *block)
{
	return has_dso(selection, block->module) &&
	       (!selection->symbols ||
		names_place(selection->symbols, block->function, block->start_site) ||
		names_place(selection->symbols, block->end_function, block->end_site));
}

bool selection_has_chain(const struct selection *selection, const struct view *view,
			 const struct view_chain *chain)
{
	if (!selection->dsos && !selection->symbols)
		return true;
	const struct view_path *path = &chain->paths[0];
	for (size_t i = 0; i < path->block_count; i++)
		if (selection_has_block(selection, &view->blocks[path->blocks[i]]))
			return true;
	return false;
}

size_t selection_cut(const struct selection *selection, size_t count)
{
	return selection->top ? MIN(selection->top, count) : count;
}
