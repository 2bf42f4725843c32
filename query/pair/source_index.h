/* A module's sampled code, regrouped by the source functions and lines that it came from. */
#pragma once

#include "base/intern.h"
#include "model/symbol.h"
#include "query/pair/compared_file.h"

/* A source line that has code. Each `partner` here is an index among the other run's. */
struct indexed_line {
	uint32_t function, number;
	uint32_t partner;
	uint32_t token; /* see position_map.h; 0 until it is needed */
	/* What the line does, as small Bloom filters: over all of its copies in the module. */
	uint64_t callees, operations;
	uint8_t branches;
	bool edited;
	bool changed_function; /* its partner is in a function that is not its function's */
	uint32_t next_copy;    /* in a file that changed: the same line in another instance */
};

/* An edited line without code of its own, between two that have some. */
struct quiet_edit {
	uint32_t number;
	uint32_t above, below; /* indices in `lines` */
};

/* The part of a source function that is in one file, wherever it was compiled or inlined. */
struct source_function {
	const char *name, *display;
	uint64_t name_hash; /* without numbers if `is_numbered`; those at one line count as one */
	uint32_t file;
	uint32_t first_line;		      /* as in struct frame */
	uint32_t last_line;		      /* that has code */
	const struct function *compiled_form; /* one that is no piece, or NULL */
	uint32_t *lines;		      /* by number */
	uint32_t line_count;
	uint32_t partner;
	uint32_t token;
	bool is_numbered, lines_mapped, has_edits;
	bool is_rewritten; /* so that its lines tell nothing; see line_map.h */
	bool is_folded;	   /* its partner is another function with the same code */
	const struct quiet_edit *quiet_edits; /* by number */
	uint32_t quiet_edit_count;
};

/* One of the module's functions. Those without `row_lines` are compared by shape. */
struct compiled_function {
	const struct function *function;
	const uint32_t *row_lines; /* of the innermost frames; NO_INDEX for a row without a site */
	uint32_t source_function;  /* the outermost one, or NO_INDEX */
	uint32_t partner;
	uint32_t token;
	enum answer is_identical;
	const struct instruction_effect *effects; /* see shapes.h */
	uint32_t effect_count;
	uint64_t *shapes;		     /* see shapes.h */
	uint32_t *block_places, *row_places; /* see position_map.h; NO_PLACE until one is needed */
	struct fork **forks;		     /* see trace.h */
};

struct source_index {
	const struct module *module;
	enum side side;
	struct compiled_function *compiled_functions; /* one per function of the module */
	VEC(struct compared_file) files;	      /* those that have code or source */
	VEC(struct source_function) functions;
	VEC(struct indexed_line) lines;
	uint32_t *by_definition; /* the functions, by file and source_function_start() */

	struct map names; /* the name_hash() of every function that is seen or called */
	struct intern paths;
	VEC(struct line_page) pages;
	struct map page_of_frame;
	struct arena arena;
};

/* A hash of a symbol or a frame's name, without compiler suffixes or "@plt". */
uint64_t name_hash(const char *name);

/* A hash of a name without its digits and the sign before them. */
uint64_t name_hash_without_numbers(const char *name);

/*
 * Whether a display name has a number that the compiler gives in source order, as that of a lambda
 * or of a template instance for one has. Accepts NULL.
 */
bool name_is_numbered(const char *display);

/* A name's bit in a line's `callees`. */
static inline uint64_t callee_bit(uint64_t hash)
{
	return (uint64_t)1 << (hash & 63);
}

bool module_has_lines(const struct module *module);

/* Whether it is only entered by jumps from the rest of its function, as a cold part is. */
static inline bool function_is_piece(const struct function *function)
{
	return symbol_owner_length(function->symbol);
}

enum index_detail {
	INDEX_COMPILED_FUNCTIONS,
	INDEX_NAMES, /* too */
	INDEX_LINES, /* too, with their source functions and files */
};

void source_index_init(const struct module *module, enum side side, enum index_detail detail,
		       struct source_index *ret);
void source_index_free(struct source_index *index);

/* The index of the line of one of the frames that the index was made from. */
uint32_t source_index_line_of(const struct source_index *index, const struct frame *frame);

static inline bool source_index_knows(const struct source_index *index, uint64_t hash)
{
	return map_get(&index->names, hash) != NO_INDEX;
}

static inline struct indexed_line *
function_line(const struct source_index *index, const struct source_function *function, uint32_t id)
{
	return &index->lines.items[function->lines[id]];
}

/* Where the first of a function's lines from line `number` on is among them; else their count. */
uint32_t source_function_lines_from(const struct source_index *index,
				    const struct source_function *function, uint32_t number);

/* The line of its definition if that is known, else its first with code. */
static inline uint32_t source_function_start(const struct source_index *index,
					     const struct source_function *function)
{
	return function->first_line ? function->first_line
				    : function_line(index, function, 0)->number;
}

/* The rank in `by_definition` of the first function that is defined at or after that line. */
size_t source_index_definitions_from(const struct source_index *index, uint32_t file,
				     uint32_t number);

static inline struct source_function *source_index_definition(const struct source_index *index,
							      size_t rank)
{
	return &index->functions.items[index->by_definition[rank]];
}

/* A hash of the word that names a function in its definition; 0 for operators and lambdas. */
uint64_t source_function_word(const struct source_function *function);
