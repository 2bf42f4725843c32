/* Takes source files from a tree that the user names with --before or --after. */
#pragma once

#include "query/pair/module_pair.h"

/*
 * Takes each file of one side's modules that fits the code compiled from it, and warns of those
 * that do not. No pair may be open yet. `tag` is the run's. Fails if `dir` cannot be read.
 */
[[nodiscard]] struct error *source_tree_read(struct module_pairs *pairs, enum side side,
					     const char *dir, const char *tag,
					     struct warnings *warnings);
