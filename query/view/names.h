/* Tells whether what the user typed names a function or a module. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "model/code.h"

/*
 * Whether `typed` is `name`, which may be NULL, or is `name` as hsdb shortens it: ".." stands for
 * any text.
 */
bool name_matches(const char *typed, const char *name);

/* The same for any of a list of names with commas between them. A name may have commas too. */
bool name_list_has(const char *list, const char *name);
/* Steps over the list's next name and returns it, or NULL. A comma in brackets is part of it. */
const char *name_list_next(struct arena *arena, const char **list);

/* By its base name or its path. A NULL list names every module. */
bool module_is_named(const struct module *module, const char *list);

/* By its display or linkage name, with or without a compiler's suffix such as ".cold". */
bool function_is_called(const struct function *function, const char *typed);

/* The innermost frame of a site that is an inlined copy of the function called so, or NULL. */
const struct frame *inlined_frame_called(const struct frame *site, const char *typed);

/* The first such frame in any of its code, or NULL. */
const struct frame *function_inlines(const struct function *function, const char *typed);

/* Whether the list names any frame of the site. */
bool site_is_named(const struct frame *site, const char *list);

/*
 * The display name of the function that was typed, if the module has it or a copy of it. If not it
 * is NULL, and the module's names are offered.
 */
const char *module_find_function(const struct module *module, struct suggestion *suggestion);
