/* Names the stubs of procedure linkage tables, which have no symbols of their own. */
#pragma once

#include "ingest/elf/symbol_table.h"

bool plt_is_section(const char *name);

/*
 * Adds a symbol for each stub. The file's symbols must be in `facts`, as ifuncs are named by them.
 */
void plt_add_stubs(const struct elf_file *file, struct arena *names, struct symbol_facts *facts);
