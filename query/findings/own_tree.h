/* The call trees of two runs as one tree of own lines, with each sample charged to one of them. */
#pragma once

#include "query/compare/run_pair.h"
#include "query/pair/source_map.h"
#include "query/view/call_tree.h"
#include "query/view/ownership.h"

/* An own line under its own callers. Inlined frames count, and library frames are left out. */
struct own_node {
	uint32_t parent; /* an earlier node, or NO_INDEX */
	struct source_position at;
	struct site
		sites[SIDE_COUNT]; /* one that it stands for; `module` is NULL if there is none */
	bool is_runtime;	   /* it stands for a module's samples that have no own frame */
};

/* The samples of one node of a run's call tree. */
struct charge {
	enum side side;
	const struct call_node *sampled;
	uint32_t node;	     /* their own line */
	uint32_t host;	     /* the source function that this line was compiled into */
	const char *library; /* the library function that this line called, or NULL */
	bool is_estimate;    /* no stack showed that this line called it */
	double cost;	     /* scaled, in percent of the old run's total */
};

struct own_tree {
	const struct run_pair *pair;
	struct source_map *map;
	struct ownership ownership;
	struct call_tree *calls[SIDE_COUNT];
	double weights[SIDE_COUNT]; /* turn events into cost */
	VEC(struct own_node) nodes;
	VEC(struct charge) charges;
	struct arena arena;
};

/* `globs` are those of --own. It borrows them and the pair. */
void own_tree_init(const struct run_pair *pair, const char *const *globs, size_t glob_count,
		   struct own_tree *ret);
void own_tree_free(struct own_tree *tree);

/* The poorer of the two runs' sources. */
static inline enum caller_source own_tree_callers(const struct own_tree *tree)
{
	return MIN(tree->calls[SIDE_OLD]->source, tree->calls[SIDE_NEW]->source);
}

/* What the charge adds to a growth. */
static inline double charge_growth(const struct charge *charge)
{
	return charge->side == SIDE_NEW ? charge->cost : -charge->cost;
}

/* The new run if it has the node. */
static inline enum side own_node_side(const struct own_node *node)
{
	return node->sites[SIDE_NEW].module ? SIDE_NEW : SIDE_OLD;
}

/* The source function of a symbol: the one that all its other code is inlined in. */
uint32_t host_function(struct source_map *map, enum side side, struct site site);
