/*
 * Finds the compilation unit and the function DIE of an address. libdw's own look-ups need
 * .debug_aranges, which clang does not write, and miss most of the code of an LTO build.
 */
#pragma once

#include "ingest/dwarf/line_cache.h"
#include "ingest/dwarf/split_unit.h"

/* DIEs nested deeper than this are taken for damage. */
enum { NESTING_LIMIT = 1024 };

enum unit_state { UNIT_UNREAD, UNIT_READY, UNIT_DAMAGED };

struct unit {
	Dwarf_Die die;		  /* in the binary's own DWARF */
	Dwarf_Die root;		  /* above the functions: `die`, or that of `split` */
	struct split_unit *split; /* or NULL */
	bool lacks_split;	  /* it is a skeleton, and the rest was not found */
	enum unit_state state;
	bool is_assembly, is_cplusplus;
	bool searched_inside, inner_damaged;
	struct line_table *lines;
	VEC(Dwarf_Die) functions;
	span_vec outer, inner; /* of `functions`; the inner ones are nested in others */
};

struct units {
	const struct binary *binary;
	struct line_cache *line_cache; /* borrowed */
	struct dwarf_view view;
	VEC(struct unit) all;
	span_vec spans;
	bool damaged; /* some units could not even be listed */
	VEC(struct line_table *) tables;
	struct map table_by_unit;
};

/* `units` starts zeroed. The error is the bare cause. Free it even after one. */
[[nodiscard]] struct error *units_open(struct units *units, const struct binary *binary,
				       struct line_cache *line_cache);
void units_free(struct units *units);

/* The unit's line table, of which only the header may have been read; or NULL. */
struct line_table *unit_files(struct units *units, struct unit *unit);

/* Reads the unit's lines and lists its functions, once. */
enum unit_state unit_prepare(struct units *units, struct unit *unit);

/* The list of a prepared unit that has a function at `address`, else `inner`; NULL if damaged. */
const span_vec *unit_functions_at(struct units *units, struct unit *unit, uint64_t address);

/* The table that an attribute's file number refers to, as seen from `unit`; or NULL. */
struct line_table *units_files_of(struct units *units, struct unit *unit,
				  const Dwarf_Attribute *attribute);

/* Goes through the children of a DIE. Damage cannot make it visit anything twice. */
struct die_walk {
	const void *last; /* starts as NULL */
	bool damaged;
};

bool die_walk_first(struct die_walk *walk, Dwarf_Die *parent, unsigned depth, Dwarf_Die *ret);
bool die_walk_next(struct die_walk *walk, Dwarf_Die *die);
