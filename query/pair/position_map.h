/*
 * One numbering of positions for both runs. A token stands for a source line, or for a basic block
 * where there are no lines, and for its counterpart. A place is a stack of tokens, as a site is one
 * of frames. So what was only shifted or renamed has the same place in both runs.
 */
#pragma once

#include "query/pair/module_pair.h"

enum { NO_PLACE = 0 };

/* A Bloom filter. */
struct token_set {
	uint64_t words[2];
};

static inline void token_set_add(struct token_set *set, uint32_t token)
{
	uint32_t bit = token * 0x9e3779b1U >> 25;
	set->words[bit / 64] |= (uint64_t)1 << bit % 64;
}

static inline void token_set_join(struct token_set *set, const struct token_set *more)
{
	set->words[0] |= more->words[0];
	set->words[1] |= more->words[1];
}

struct place {
	uint32_t token;
	uint32_t function; /* the token of the source function or compiled function */
	uint32_t outer;	   /* the place of the call, or NO_PLACE */
	bool one_sided;	   /* the function has no counterpart */
	bool unmatched;	   /* the function has a counterpart, but this token has none */
	bool rewritten;	   /* it stands for all the lines of a function whose lines tell nothing */
	bool loose; /* a path may be the same without it, as it is unmatched, edited or new */
	struct token_set tokens; /* of the whole stack */
};

enum { FRAME_CACHE_SIZE = 1024 };

struct position_map {
	const struct view *views[SIDE_COUNT];
	struct module_pairs pairs;
	VEC(struct place) places;
	struct map place_of_parts, token_of_key;
	struct recent_frame {
		const struct frame *frame;
		uint32_t place;
		enum side side; /* the runs may be one */
	} recent[FRAME_CACHE_SIZE];
	VEC(uint32_t) outermost_places; /* by token: spares most places the map */
	const struct range_summary *summaries[SIDE_COUNT]; /* see summary.h */
	uint32_t token_count;				   /* tokens count from 1 */
	struct arena arena;
};

/* A function of one of the runs. */
struct region {
	struct module_pair *pair; /* open; NULL if the module has no counterpart */
	enum side side;
	struct compiled_function *compiled; /* NULL with `pair`, or where there is no function */
};

void position_map_init(const struct view *before, const struct view *after,
		       struct position_map *ret);
void position_map_free(struct position_map *positions);

/* `function` is one of that module's, or NULL. */
struct region region_of(struct position_map *positions, enum side side, uint32_t module,
			const struct function *function);

/* The counterpart of a region, which must have one. */
struct region region_partner(struct region region);

static inline bool region_has_code(struct region region)
{
	return region.compiled &&
	       (region.compiled->row_lines || region.compiled->function->block_count);
}

/* The rest take regions that have a compiled function. Its stretches are its rows, else its basic
 * blocks. */
struct stretches {
	size_t begin, end;
};

/* Those that hold a byte from `start` to `last`. */
struct stretches region_stretches(struct region region, uint64_t start, uint64_t last);
uint32_t stretch_offset(struct region region, size_t stretch);
uint32_t stretch_place(struct position_map *positions, struct region region, size_t stretch);
uint32_t frame_place(struct position_map *positions, struct region region,
		     const struct frame *frame);
uint32_t place_at(struct position_map *positions, struct region region, uint64_t address);

/* Of one of the lines in the region's index. */
uint32_t line_token(struct position_map *positions, struct region region, uint32_t id);
uint32_t compiled_function_token(struct position_map *positions, struct region region);
/* The token of its source function, which its clones share; else compiled_function_token(). */
uint32_t function_token(struct position_map *positions, struct region region);

/* Whether its partner has the same code at the same offsets, from the same places. */
bool region_is_identical(struct region region);

/* The place that `place` would be, had its outermost function been inlined at `caller`. */
uint32_t place_under(struct position_map *positions, uint32_t place, uint32_t caller);

/* A place for something that is known by a hash alone, such as the effect of an instruction. */
uint32_t keyed_place(struct position_map *positions, uint64_t key);
