/* Finds the functions of stripped code by their unwind information. */
#pragma once

#include "ingest/elf/symbol_table.h"

/* Appends the code that each entry of .eh_frame describes, up to any damage. PLTs are left out. */
void eh_frame_add_extents(const struct elf_file *file, extent_vec *extents);
