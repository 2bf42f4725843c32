/* A module's sampled code, regrouped by the source functions and lines that it came from. */
#pragma once

#include "base/intern.h"
#include "query/pair/pairing.h"

/* A source line that has code. Each `partner` here is an index in the other run's index. */
struct indexed_line {
	uint32_t function, number;
	uint32_t partner;
	uint32_t token; /* see position_map.h; 0 until it is needed */
	/* What the line does, as small Bloom filters: over all of its copies in the module. */
	uint64_t callees, operations;
	uint8_t branches;
	bool edited;
};

/* An edited line without code of its own, between two that have some. */
struct quiet_edit {
	uint32_t number;
	uint32_t above, below; /* indices in the index's lines */
};

/* The part of a source function that is in one file, wherever it was compiled or inlined. */
struct source_function {
	const char *name, *display;
	uint64_t name_hash;
	uint32_t file;
	uint32_t first_line; /* as in struct frame */
	uint32_t *lines;     /* by number */
	uint32_t line_count;
	uint32_t partner;
	uint32_t token;
	bool lines_mapped, has_edits;
	const struct quiet_edit *quiet_edits;
	uint32_t quiet_edit_count;
};

struct indexed_file {
	const char *path;
	uint32_t partner;
	struct compared_file *source; /* or NULL; see sources.h */
	bool source_sought;
};

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* One of the module's functions. Those without `row_lines` are compared by shape. */
struct compiled_function {
	const struct function *function;
	const uint32_t *row_lines; /* of the innermost frames; NO_INDEX for a row without a site */
	uint32_t source_function;  /* the outermost one, or NO_INDEX */
	uint32_t partner;
	uint32_t token;
	enum answer is_identical;
	uint64_t *shapes;		     /* see shapes.h */
	uint32_t *block_places, *row_places; /* see position_map.h; NO_PLACE until one is needed */
	struct fork **forks;		     /* see trace.h */
};

struct source_index {
	const struct module *module;
	struct compiled_function *compiled_functions; /* one per function of the module */
	VEC(struct indexed_file) files;
	VEC(struct source_function) functions;
	VEC(struct indexed_line) lines;

	struct map names; /* the name_hash() of every function that is seen or called */
	struct intern paths;
	VEC(struct line_page) pages;
	struct map page_of_frame;
	struct arena arena;
};

/* A hash of a symbol or a frame's name, without compiler suffixes or "@plt". */
uint64_t name_hash(const char *name);

/* A name's bit in a line's `callees`. */
static inline uint64_t callee_bit(uint64_t hash)
{
	return (uint64_t)1 << (hash & 63);
}

bool module_has_lines(const struct module *module);
bool function_is_cold_part(const struct function *function);

enum index_detail {
	INDEX_COMPILED_FUNCTIONS,
	INDEX_NAMES, /* too */
	INDEX_LINES, /* too, with their source functions and files */
};

void source_index_init(const struct module *module, enum index_detail detail,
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
