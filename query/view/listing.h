/* Annotated code, from a run alone: basic blocks and instructions with source lines and counts. */
#pragma once

#include "query/view/block_facts.h"
#include "query/view/selection.h"

struct listed_instruction {
	uint64_t address;
	uint8_t size;	    /* 0 if it cannot be decoded */
	uint64_t target;    /* of a direct jump or call, else 0 */
	const char *callee; /* the symbol that `target` is in, if that is another one; or NULL */
	const char *text;   /* with the callee's name; NULL for bytes that cannot be decoded */
	const struct frame *site; /* or NULL */
	const char *source;	  /* the text of the site's line, or NULL */
	double hits;		  /* of all samples at this address, whatever path they were on */
};

/* A basic block. */
struct listed_block {
	const struct listed_instruction *instructions; /* at least one */
	size_t instruction_count;
	double hits;
	/* The last instruction, and what the whole run saw of it. */
	enum branch_kind kind;
	bool backward;
	struct branch_flow flow;
};

/* One range of a chain, or one function. */
struct listed_part {
	const struct view_block *range; /* NULL for a function */
	const struct module *module;
	const struct function *function;   /* NULL for a range outside any */
	const struct listed_block *blocks; /* in address order; none where the code is not known */
	size_t block_count;
	double hits;
};

struct listing {
	const struct listed_part *parts;
	size_t count;
};

/* Makes listings of one view, and owns them. */
struct lister;

struct lister *lister_create(const struct view *view);
void lister_destroy(struct lister *lister);
DEFINE_CLEANUP(struct lister *, lister_destroy)

/* A path's ranges, in execution order. */
struct listing listing_of_path(struct lister *lister, const struct view_path *path);

/*
 * The functions that function_is_called() finds in the modules named by `dsos`, or in all. If there
 * are none, the basic blocks of others into which it was inlined.
 */
struct listing listing_of_symbol(struct lister *lister, const char *name, const char *dsos);

/* How often the block was seen to run. */
uint64_t listed_block_count(const struct listed_block *block);

/* The percentage of those times that its branch was taken; NAN without a branch or a sighting. */
double listed_block_taken(const struct listed_block *block);
