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

struct module_pair {
	const struct module *modules[SIDE_COUNT];
	bool identical;	  /* the same build */
	bool related;	  /* they share so many names that one more is no coincidence */
	bool is_open;	  /* the rest is set */
	bool wants_lines; /* even of one build, for which addresses otherwise do */
	bool has_tree;	  /* some source comes from --before or --after */
	struct source_index indexes[SIDE_COUNT];
	VEC(struct rename) renames;
	struct disasm *disasm; /* made on first use */
	struct arena arena;
};

struct module_pairs {
	VEC(struct module_pair) all;
	uint32_t *of_module[SIDE_COUNT]; /* an index in `all`, or NO_INDEX */
};

/* Finds the counterparts of the runs' modules. This is cheap: no pair is opened. */
void module_pairs_init(const struct run *before, const struct run *after, struct module_pairs *ret);
void module_pairs_free(struct module_pairs *pairs);

/* The pair of a module, or NULL. */
struct module_pair *module_pairs_find(const struct module_pairs *pairs, enum side side,
				      uint32_t module);

/* Makes the source indexes, unless that is done. Source trees are read between this and
 * link_open(). */
void module_pair_index(struct module_pair *pair);

/* Gives files, source functions and compiled functions their partners, unless that is done. */
void module_pair_open(struct module_pair *pair);
