/* Which rows a query shows. */
#include "query/view/selection.h"

bool selection_has_function(const struct selection *selection, const struct view_function *function)
{
	return module_is_named(function->module, selection->dsos) &&
	       (!selection->symbols || name_list_has(selection->symbols, function->display) ||
		name_list_has(selection->symbols, function->symbol));
}

static bool names_place(const char *list, const struct function *function,
			const struct frame *frame)
{
	if (function &&
	    (name_list_has(list, function->display) || name_list_has(list, function->symbol)))
		return true;
	return site_is_named(frame, list);
}

bool selection_has_block(const struct selection *selection, const struct view_block *block)
{
	return module_is_named(block->module, selection->dsos) &&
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

/* Whether the run has code that a selection by one name lets through. A caller counts. */
static bool selects_any(const struct selection *name, const struct run *run)
{
	for (const struct module *module = run->modules; module < run->modules + run->module_count;
	     module++) {
		if (name->dsos && module_is_named(module, name->dsos))
			return true;
		for (size_t i = 0; name->symbols && i < module->function_count; i++)
			if (names_place(name->symbols, &module->functions[i], NULL) ||
			    function_inlines(&module->functions[i], name->symbols))
				return true;
	}
	return false;
}

struct unknown_names unknown_names_of(const struct selection *selection)
{
	struct unknown_names unknown = {0};
	struct selection rest = *selection;
	for (const char *name; (name = name_list_next(&unknown.arena, &rest.dsos));)
		vec_push(&unknown.names, (struct unknown_name){{.dsos = name}, {.typed = name}});
	for (const char *name; (name = name_list_next(&unknown.arena, &rest.symbols));)
		vec_push(&unknown.names, (struct unknown_name){{.symbols = name}, {.typed = name}});
	return unknown;
}

void unknown_names_seek(struct unknown_names *unknown, const struct view *view)
{
	size_t left = 0;
	vec_for_each(name, &unknown->names) {
		if (selects_any(&name->selection, view->run))
			continue;
		for (size_t i = 0; i < view->function_count; i++)
			suggestion_offer(&name->suggestion, name->selection.dsos
								    ? view->functions[i].dso
								    : view->functions[i].display);
		name->suggestion.best = arena_strdup(&unknown->arena, name->suggestion.best);
		unknown->names.items[left++] = *name;
	}
	unknown->names.count = left;
}

void unknown_names_warn(const struct unknown_names *unknown, const char *event,
			struct warnings *warnings)
{
	vec_for_each(name, &unknown->names) {
		const char *best = name->suggestion.best;
		AUTO_FREE char *remedy = best ? xasprintf("did you mean '%s'?", best)
					      : xstrdup("`hsdb report TAG --functions` lists them");
		warnings_add(warnings, "%s: no such %s has samples of %s; %s",
			     name->suggestion.typed,
			     name->selection.dsos ? "shared object" : "function", event, remedy);
	}
}

void unknown_names_free(struct unknown_names *unknown)
{
	vec_free(&unknown->names);
	arena_free(&unknown->arena);
}

size_t selection_cut(const struct selection *selection, size_t count)
{
	return selection->top ? MIN(selection->top, count) : count;
}
