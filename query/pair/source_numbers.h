/* The state behind source_map.h. */
#pragma once

#include "query/pair/position_map.h"

/* A module of one of the runs. */
struct module_numbering {
	const struct module *module;
	enum side side;
	struct module_pair *pair; /* or NULL */
	bool is_numbered;	  /* the rest is set */
	bool is_mapped;		  /* `index` is the pair's, and has partners */
	uint64_t salt;		  /* of its keys; both sides of one build have the same */
	struct source_index *index;
	uint32_t *of_function;	      /* by the index's functions */
	uint32_t *of_line;	      /* by the index's lines: the number plus 1, or 0 */
	uint32_t *of_symbol;	      /* by the module's functions, for those that have no lines */
	struct code_holders *holders; /* see code_changes.c */
};

struct function_numbering {
	struct mapped_function facts;
	struct module_numbering *modules[SIDE_COUNT]; /* where it is held */
	bool is_complete; /* `edited` is set, and so is the presence where it is not held */
	uint32_t whole_line;
	bool code_compared;
	enum answer code_changed;
};

struct line_numbering {
	const char *paths[SIDE_COUNT]; /* NULL where it is not known */
	uint32_t numbers[SIDE_COUNT];
	uint32_t functions[SIDE_COUNT]; /* NO_INDEX where it has no code */
	uint64_t effects[SIDE_COUNT];	/* a hash, once the code of its function is compared */
};

struct source_map {
	struct position_map *positions;
	struct module_numbering *modules[SIDE_COUNT];
	VEC(struct function_numbering *) functions;
	VEC(struct line_numbering) lines;
	struct map function_of_key, line_of_key;
	VEC(struct source_index *) own_indexes;
	VEC(struct source_edit) edits;
	bool edits_listed;
	struct arena arena;
};

struct source_map *source_map_create(struct position_map *positions);
void source_map_destroy(struct source_map *map);
