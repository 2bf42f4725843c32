/* The options that all queries share: which rows to show. */
#pragma once

#include "query/view/view.h"

/* Starts zeroed, which selects all. */
struct selection {
	const char *dsos, *symbols; /* names separated by commas, or NULL */
	size_t top;		    /* 0 for all */
	double percent_limit;	    /* rows with fewer hits in every run are left out */
};

/*
 * Whether `dsos` and `symbols` let a row through. A symbol is named by its display or its linkage
 * name. A chain passes if one of its blocks does, and a block also by a function inlined at an end.
 */
bool selection_has_function(const struct selection *selection,
			    const struct view_function *function);
bool selection_has_block(const struct selection *selection, const struct view_block *block);
bool selection_has_chain(const struct selection *selection, const struct view *view,
			 const struct view_chain *chain);

/* Warns of each name in `dsos` and `symbols` that no view has: a typo would hide rows silently. */
void selection_warn_of_unknown(const struct selection *selection, const struct view *const *views,
			       size_t count, struct warnings *warnings);

/* Whether a list like `symbols` holds `name`, which may be NULL or have commas of its own. */
bool name_list_has(const char *list, const char *name);

/* `count`, cut to `top`. */
size_t selection_cut(const struct selection *selection, size_t count);
