/* Reads lines and inline stacks from DWARF. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "ingest/dwarf/line_cache.h"
#include "model/code.h"

/* One libdw handle on a binary. Use it from one thread at a time; a binary may have several. */
struct line_reader;

/*
 * Never fails: what cannot be read gives no rows, and a warning from line_reader_close(). `cache`
 * is the binary's, and must outlive the reader.
 */
struct line_reader *line_reader_open(const struct binary *binary, struct line_cache *cache);

/*
 * Sets the rows of `function`, whose address and size are set. They depend on nothing but the
 * binary and those two. It is fastest to go through the functions in address order.
 */
void line_reader_fill(struct line_reader *reader, struct function *function);

/*
 * The number of the compilation unit that holds `address`, the same in every reader of the binary;
 * or NO_INDEX. A reader pays for each unit that it uses, so threads do best to take whole units.
 */
uint32_t line_reader_unit(struct line_reader *reader, uint64_t address);

/* Frees the reader. `arena` becomes the owner of all rows and frames. */
void line_reader_close(struct line_reader *reader, struct arena *arena, struct warnings *warnings);
