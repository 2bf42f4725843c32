/* Which rows a query shows. */
#include "query/view/selection.h"

#include <string.h>

#include "base/text.h"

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

/* Whether `name`, a selection by one name, lets any row of the view through. */
static bool selects_any(const struct selection *name, const struct view *view)
{
	for (size_t i = 0; i < view->function_count; i++)
		if (selection_has_function(name, &view->functions[i]))
			return true;
	for (size_t i = 0; i < view->block_count; i++)
		if (selection_has_block(name, &view->blocks[i]))
			return true;
	for (size_t i = 0; name->symbols && i < view->spot_count; i++) {
		const struct view_spot *spot = &view->spots[i];
		if (names_place(name->symbols, NULL,
				function_site_at(spot->function, spot->spot.at.address)))
			return true;
	}
	return false;
}

static void warn_if_unknown(const struct selection *name, const struct view *const *views,
			    size_t count, struct warnings *warnings)
{
	for (size_t run = 0; run < count; run++)
		if (selects_any(name, views[run]))
			return;
	struct suggestion suggestion = {.typed = name->dsos ? name->dsos : name->symbols};
	for (size_t run = 0; run < count; run++) {
		for (size_t i = 0; i < views[run]->function_count; i++) {
			const struct view_function *function = &views[run]->functions[i];
			suggestion_offer(&suggestion,
					 name->dsos ? function->dso : function->display);
		}
	}
	AUTO_FREE char *remedy = suggestion.best
					 ? xasprintf("did you mean '%s'?", suggestion.best)
					 : xstrdup("`hsdb report TAG --functions` lists them");
	warnings_add(warnings, "%s: no such %s has samples of %s; %s", suggestion.typed,
		     name->dsos ? "shared object" : "function", views[0]->event, remedy);
}

/* The next name of a list, or NULL. A comma between brackets is part of the name. */
static const char *next_name(struct arena *arena, const char **list)
{
	if (!*list)
		return NULL;
	const char *start = *list + strspn(*list, ", "), *end = start;
	for (int depth = 0; *end && (depth > 0 || *end != ','); end++)
		depth += (strchr("<(", *end) != NULL) - (strchr(">)", *end) != NULL);
	*list = end;
	return end > start ? arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

void selection_warn_of_unknown(const struct selection *selection, const struct view *const *views,
			       size_t count, struct warnings *warnings)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct selection rest = *selection;
	for (const char *name; count && (name = next_name(&arena, &rest.dsos));)
		warn_if_unknown(&(struct selection){.dsos = name}, views, count, warnings);
	for (const char *name; count && (name = next_name(&arena, &rest.symbols));)
		warn_if_unknown(&(struct selection){.symbols = name}, views, count, warnings);
}

size_t selection_cut(const struct selection *selection, size_t count)
{
	return selection->top ? MIN(selection->top, count) : count;
}
