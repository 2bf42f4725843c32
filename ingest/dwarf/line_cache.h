/*
 * The decoded line tables of one binary, shared by the threads that read it. With LTO one unit can
 * be the whole program.
 */
#pragma once

#include "ingest/dwarf/line_table.h"

struct line_cache;

/* It takes over `wanted`: the addresses whose lines will be asked for, in any order. */
struct line_cache *line_cache_create(const struct binary *binary, span_vec wanted);
void line_cache_destroy(struct line_cache *cache);

/*
 * Sets the table's `rows`, which live as long as the cache. False if the table is damaged. Any
 * thread may call this.
 */
[[nodiscard]] bool line_cache_fill(struct line_cache *cache, struct line_table *table);
