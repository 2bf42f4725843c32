/* Finds the files that hold a binary's debug information. */
#pragma once

#include "ingest/elf/debug_info.h"
#include "ingest/elf/finder.h"

/* The separate debug file of `code`, which was recorded as `recorded_path`, else its MiniDebugInfo;
 * or NULL. */
struct elf_file *finder_find_debug(struct binary_finder *finder, const struct elf_file *code,
				   const char *recorded_path, struct warnings *warnings);

/* Whether dwz moved a part of the file's DWARF into another file. */
bool needs_supplement(const struct elf_file *debug);

/* That other file, or NULL. */
struct elf_file *finder_find_supplement(struct binary_finder *finder, const struct elf_file *debug);

/* Sets the package, and the places for .dwo files, for `files->main` and its `code`. */
void finder_find_split_files(struct binary_finder *finder, const struct elf_file *code,
			     const char *recorded_path, struct debug_files *files);
