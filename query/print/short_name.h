/* Shortens a C++ or Rust name by what matters least, where a cut in the middle would lose it. */
#pragma once

#include "base/arena.h"

/*
 * `text` holds a name, and maybe more around it, or is NULL. While it is wider than `width`, inner
 * and then all template arguments go, as in "std::vector<..>::push_back". It may stay too wide.
 */
const char *fold_templates(struct arena *arena, const char *text, size_t width);

/* The same, and then outer scopes go, as in "..push_back". `text` is not NULL. */
const char *short_name(struct arena *arena, const char *text, size_t width);
