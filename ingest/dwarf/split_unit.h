/*
 * The DIEs of a unit that -gsplit-dwarf moved out of the binary: into a .dwo file, the object file
 * or a .dwp package. Its lines and addresses stay in the binary, with its skeleton.
 */
#pragma once

#include "ingest/elf/debug_info.h"

struct split_unit;

bool is_skeleton(Dwarf_Die *unit);

/* Finds the unit of a skeleton in `view`, by its id, and sets `*ret` to its DIE. NULL if it is
 * nowhere. */
struct split_unit *split_unit_open(const struct dwarf_view *view, Dwarf_Die *skeleton,
				   Dwarf_Die *ret);
void split_unit_close(struct split_unit *split);

/* dwarf_ranges(), for a DIE of `split`, or of any other unit if that is NULL. */
ptrdiff_t split_unit_ranges(const struct split_unit *split, Dwarf_Die *die, ptrdiff_t at,
			    Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
