/* The source files that any of a binary's units name, sampled or not. */
#pragma once

#include "ingest/dwarf/definitions.h"
#include "model/code.h"

struct listed_file {
	const char *path;   /* equal paths are equal pointers, here and in definitions */
	const uint8_t *md5; /* or NULL */
	struct unit *unit;
};

/* Starts zeroed. It must not move. */
struct file_list {
	VEC(struct listed_file) files; /* a file is there once for each unit that names it */
	struct units units;
	struct line_cache *line_cache;
	struct definitions definitions;
	struct intern texts;
};

enum unit_choice { UNITS_SAMPLED, UNITS_UNSAMPLED };

/*
 * Adds the files of the units that have, or that lack, functions of the module. It reads only the
 * headers of line tables, and leaves out what cannot be read.
 */
void file_list_add(struct file_list *list, const struct binary *binary, const struct module *module,
		   enum unit_choice choice);
void file_list_free(struct file_list *list);

typedef VEC(struct definition) definition_vec;

/* The functions of which the unit has code. It gives them once; the caller frees the vector. */
definition_vec file_list_take_functions(struct file_list *list, struct unit *unit);
