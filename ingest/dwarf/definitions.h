/* What frames say of a function: its names, and where its definition starts. */
#pragma once

#include "base/buffer.h"
#include "ingest/dwarf/units.h"

struct definition {
	const char *name, *display; /* as in struct frame; NULL if the function has no name */
	struct line_file *file;	    /* NULL if it is not given */
	uint32_t line;		    /* 0 if it is not given */
};

/* Starts zeroed, but for the first two. */
struct definitions {
	struct units *units;
	struct intern *texts; /* receives all names and paths */
	VEC(struct definition) known;
	struct map by_die;
	VEC(struct child_list) child_lists;
	struct map children_by_die;
	VEC(struct lambda_list) lambda_lists;
	struct map lambdas_by_die;
	struct buffer scratch;
};

/* For a subprogram or an inlined subroutine in `unit`. */
struct definition definition_of_die(struct definitions *definitions, struct unit *unit,
				    Dwarf_Die *die);

/* For code that has lines and no DIE. */
struct definition definition_of_symbol(struct definitions *definitions, const char *symbol);

void definitions_free(struct definitions *definitions);
