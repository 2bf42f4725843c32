/* The options that all queries share: which rows to show. */
#pragma once

#include "base/text.h"
#include "query/view/names.h"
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

struct unknown_name {
	struct selection selection; /* by that name alone */
	struct suggestion suggestion;
};

/* The names in a selection that no view has so far. A typo would hide rows silently. */
struct unknown_names {
	VEC(struct unknown_name) names;
	struct arena arena;
};

struct unknown_names unknown_names_of(const struct selection *selection);
void unknown_names_seek(struct unknown_names *unknown, const struct view *view);
void unknown_names_warn(const struct unknown_names *unknown, const char *event,
			struct warnings *warnings);
void unknown_names_free(struct unknown_names *unknown);

/* `count`, cut to `top`. */
size_t selection_cut(const struct selection *selection, size_t count);
