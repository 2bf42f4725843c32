/* Shortens a C++ or Rust name by what matters least, where a cut in the middle would lose it. */
#pragma once

#include "base/arena.h"

/*
 * `text` holds a name, and maybe more around it. While it is wider than `width`, template arguments
 * go, as in "std::vector<>::push_back", and then outer scopes, as in "..push_back". The result may
 * still be too wide.
 */
const char *short_name(struct arena *arena, const char *text, size_t width);
