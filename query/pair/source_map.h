/* The source of two runs in one numbering of functions and lines, and the edits between them. */
#pragma once

#include "query/pair/pairing.h"

/* All that it returns lives as long as its pairing. Use it from one thread at a time. */
struct source_map;

struct source_map *pairing_source_map(struct pairing *pairing);

/*
 * Equal numbers mean the same thing, in either run. Both kinds count from 0, and are given out as
 * they are first needed, so any call below may bring higher ones.
 *
 * A source function is a function as written, through renames and moves. Its inlined copies,
 * clones, pieces and template instances count with it. A line keeps its number through shifts, when
 * it is edited in place, and when it moves to another function or file.
 */
struct source_position {
	uint32_t function, line;
};

/*
 * `function` is one of `module`'s, and `frame` is in one of its inline stacks. Without a frame, the
 * line is one that stands for the whole function. Without DWARF that is the symbol, less suffixes;
 * without a symbol or a function, it is the module.
 */
struct source_position source_map_locate(struct source_map *map, enum side side,
					 const struct module *module,
					 const struct function *function,
					 const struct frame *frame);
/* The function alone, for which no lines need be matched. */
uint32_t source_map_locate_function(struct source_map *map, enum side side,
				    const struct site *site);

/*
 * Where a line is on one side, even if that run has no sample on it. False if the line is new or
 * gone, if nothing is known of it there, and for the line of a whole function.
 */
bool source_map_line_at(const struct source_map *map, uint32_t line, enum side side,
			const char **path, uint32_t *number);

enum presence {
	PRESENCE_UNKNOWN, /* the run does not hold it, but the build may */
	PRESENCE_HELD,	  /* the run holds code of it */
	PRESENCE_LACKED,  /* the source shows that it is new, or gone */
};

struct mapped_function {
	struct function_version {
		enum presence presence; /* the rest is set with PRESENCE_HELD */
		const struct module *module;
		const char *name, *display;	/* of one instance; NULL for a module */
		const char *path;		/* NULL without DWARF */
		struct compared_file *source;	/* of `path`, or NULL */
		uint32_t first_line, last_line; /* from its definition to its last line with code */
	} sides[SIDE_COUNT];
	bool edited; /* an EDIT_CHANGE lies in those lines, or code was moved into or out of them */
};

const struct mapped_function *source_map_function(struct source_map *map, uint32_t function);

/*
 * Whether the instructions differ in more than registers, addresses and layout. Constants count.
 * So does inlined code, unless its own function was edited. It is ANSWER_UNKNOWN where the runs
 * hold no code to compare. These decode instructions, so ask only where it matters.
 */
enum answer source_map_function_code_changed(struct source_map *map, uint32_t function);
enum answer source_map_line_code_changed(struct source_map *map, uint32_t line);

enum edit_kind {
	EDIT_CHANGE, /* also lines that are put in another order within their function */
	EDIT_MOVE,   /* the same lines, which were at one span and are at the other */
	EDIT_RENAME, /* nothing but the names of renamed functions differs */
};

/*
 * A hunk of the diff that changes more than comments and spacing. From line hashes alone, comments
 * and line breaks cannot be told from code.
 */
struct source_edit {
	enum edit_kind kind;
	struct line_span {
		struct compared_file *source; /* NULL where the file is new, or gone */
		const char *path;	      /* NULL with `source` */
		uint32_t first, count; /* with a count of 0, `first` is the line after the gap */
	} spans[SIDE_COUNT];
};

/* The edits in all source files that the runs keep, each once, by path and then by line. */
const struct source_edit *source_map_edits(struct source_map *map, size_t *count);

/*
 * The position of any line of a file. Its function is the innermost held one whose lines include
 * it, or NO_INDEX.
 */
struct source_position source_map_locate_line(struct source_map *map, struct compared_file *source,
					      uint32_t number);

/* The file that a frame of `module` names, from --before or --after or the run; or NULL. */
struct compared_file *source_map_file(struct source_map *map, enum side side,
				      const struct module *module, const char *path);

/*
 * A line without its ending: as written, or with comments and the insides of literals blanked. NULL
 * if `source` is NULL, has no text or has no such line.
 */
const char *source_line_text(struct compared_file *source, uint32_t number);
const char *source_line_code(struct compared_file *source, uint32_t number);
