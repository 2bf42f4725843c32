/*
 * The call tree of a run, or those of two, as one tree of source lines. An inlined frame is a node
 * like any other, and two runs' nodes are merged through shifted lines and renamed functions.
 */
#pragma once

#include "query/pair/pairing.h"
#include "query/view/selection.h"

/* A source function. It is named as in the later run, if that has it. */
struct cost_function {
	const struct module *module;
	const char *name, *display; /* of one instance; NULL for the module's code without a name */
	bool has_instances;	    /* with other names than `display`, as a template has */
	const char *path;	    /* NULL without DWARF */
	uint32_t first_line;
};

struct cost_node {
	uint32_t parent;   /* an earlier node, or NO_INDEX */
	uint32_t function; /* index in the tree's functions */
	const char *path;  /* or NULL */
	uint32_t line;	   /* in the later run's source; 0 if it is not known, or gone */
	bool inlined;	   /* in its parent */
	bool estimated;	   /* as in struct call_node */
	/* Sampled right here, summed over each run's recordings. One run alone is SIDE_NEW. */
	double events[SIDE_COUNT], samples[SIDE_COUNT];
};

/* Starts zeroed. It borrows the runs. */
struct cost_tree {
	VEC(struct cost_node) nodes;
	VEC(struct cost_function) functions;
	enum caller_source sources[SIDE_COUNT];
};

/* Only samples in the modules that `selection` names count. It may be NULL. */
void cost_tree_of_run(const struct view *view, const struct selection *selection,
		      struct cost_tree *ret);
void cost_tree_of_pair(const struct view *const views[SIDE_COUNT], struct pairing *pairing,
		       const struct selection *selection, struct cost_tree *ret);
void cost_tree_free(struct cost_tree *tree);

/* A stack of names. Lines do not show in it, and neither does inlining. */
struct folded_stack {
	uint32_t parent; /* an earlier stack, or NO_INDEX */
	uint32_t name;
	double events[SIDE_COUNT]; /* as in struct cost_node */
};

typedef VEC(struct folded_stack) folded_stack_vec;

enum recursion {
	RECURSION_KEPT,
	RECURSION_JOINED, /* a call of a name that is on the stack already goes back to that frame
			   */
};

/* `name_of` has a number for each of the tree's functions. `*ret` starts zeroed. */
void cost_tree_fold(const struct cost_tree *tree, const uint32_t *name_of, enum recursion recursion,
		    folded_stack_vec *ret);
