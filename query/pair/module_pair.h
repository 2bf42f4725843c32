/* A module of the old run with its counterpart in the new, and the maps between their parts. */
#pragma once

#include "disasm/disasm.h"
#include "query/pair/align.h"
#include "query/pair/source_index.h"

/* A function's name as it is spelled in the source, before and after. */
struct rename {
	const char *words[SIDE_COUNT];
	uint64_t name_hashes[SIDE_COUNT];
};

struct link {
	const struct module *modules[SIDE_COUNT];
	bool identical;	  /* the same build */
	bool related;	  /* they share so many names that one more is no coincidence */
	bool is_open;	  /* the rest is set */
	bool wants_lines; /* even of one build, for which addresses otherwise do */
	bool has_tree;	  /* some source comes from --before or --after */
	struct outline outlines[SIDE_COUNT];
	VEC(struct rename) renames;
	struct disasm *disasm; /* made on first use */
	struct arena arena;
};

struct links {
	VEC(struct link) all;
	uint32_t *of_module[SIDE_COUNT]; /* an index in `all`, or NO_INDEX */
};

/* Finds the counterparts of the runs' modules. This is cheap: no link is opened. */
void links_init(const struct run *old, const struct run *new, struct links *ret);
void links_free(struct links *links);

/* The link of a module, or NULL. */
struct link *links_find(const struct links *links, enum side side, uint32_t module);

/* Makes the outlines, unless that is done. Source trees are read between this and link_open(). */
void link_outline(struct link *link);

/* Gives files, scopes and routines their partners, unless that is done. */
void link_open(struct link *link);
