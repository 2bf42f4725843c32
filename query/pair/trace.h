/* A path through the machine code, told without its layout: what it decides, calls and passes. */
#pragma once

#include "query/pair/summary.h"

/* A place, and the calls on the path that led to its function. */
struct trace_position {
	uint32_t token; /* the place's */
	uint32_t place, caller;
};

/* A conditional branch. */
struct fork {
	const struct code_block
		*block;	    /* the old run's, if the function is identical in both runs */
	uint32_t identical; /* then its compiled function's token, else 0 */
	struct region region;
	uint32_t index;	    /* of its block in the region */
	unsigned condition; /* block_condition(), where there are no lines to go by */
	bool looked_ahead;  /* the rest is set */

	uint32_t first_places[2]; /* as `ways` */
	struct token_set ways[2]; /* what lies only ahead if it falls through; if it is taken */
};

/* Completes a fork, unless that is done. */
void fork_look_ahead(struct position_map *positions, struct fork *fork);

enum move_kind { MOVE_FORK, MOVE_CALL, MOVE_INDIRECT_CALL };

/*
 * A branch that the source asks for, unlike a jump. Returns and indirect jumps end a path anyway.
 */
struct trace_move {
	struct trace_position at;
	uint32_t callee; /* its function_token(), or 0 if the path ends before it */
	struct fork *fork;
	uint8_t kind;
	uint8_t weight;
	bool taken;
};

/* A line or basic block that is passed. */
struct trace_visit {
	struct trace_position at;
	uint32_t moves_before;
	uint8_t weight;
};

enum exit_kind {
	EXIT_TO_ADDRESS,
	EXIT_BY_RETURN, /* to a call that is not on the path */
	EXIT_BY_SWITCH, /* to somewhere in the function at `exit` */
	EXIT_UNKNOWN,
};

/* What the ends of a trace have to do with other traces of its run. */
struct trace_ends {
	struct location start, exit;
	const struct function *start_function;
	enum exit_kind exit_kind;
	bool starts_after_call;
};

/* A call of a library function that comes in a variant for each processor, such as memcpy. */
struct variant_call {
	uint64_t family; /* a hash of what the variants are called; 0 if there is no such call */
	uint32_t callee;
	uint32_t move_count, visit_count, weight; /* of the trace up to the call */
};

struct trace {
	const struct trace_move *moves;
	const struct trace_visit *visits;
	uint32_t move_count, visit_count;
	uint32_t weight; /* of all moves and visits */
	uint64_t opaque; /* a hash of the ranges whose code is not known */
	struct trace_ends ends;
	struct variant_call variant;
};

/* Makes traces, and keeps them. */
struct trace_cache;

struct trace_cache *trace_cache_create(struct position_map *positions);
void trace_cache_destroy(struct trace_cache *traces);

/* No range of the path may be unpairable. The trace lives as long as the cache. */
const struct trace *trace_of_path(struct trace_cache *traces, enum side side,
				  const struct view_path *path);

/* That of one range alone: it has no `weight` or `ends`. */
const struct trace *trace_of_range(struct trace_cache *traces, enum side side, uint32_t block);

/* Whether execution can go from the end of `first` straight to the start of `second`. */
bool trace_leads_to(const struct trace_ends *first, const struct trace_ends *second);

/* Holds traces that are put together from others. Starts zeroed. */
struct trace_buffer {
	VEC(struct trace_move) moves;
	VEC(struct trace_visit) visits;
	struct trace trace;
};

/* The traces one after another, valid until the buffer's next use. There must be at least one. */
const struct trace *trace_join(struct trace_buffer *buffer, const struct trace *const *parts,
			       size_t count);
void trace_buffer_free(struct trace_buffer *buffer);
