/*
 * Sets of disjoint mappings that share structure, so that a copy costs nothing and a change costs
 * O(log n). NULL is the empty set. One thread owns all references and makes all changes; any
 * thread may search a tree that is kept for it by a reference.
 */
#pragma once

#include "ingest/maps/mapping.h"

struct mapping_tree;

/* Another reference: later changes through either one do not show in the other. */
struct mapping_tree *mapping_tree_share(struct mapping_tree *tree);
void mapping_tree_release(struct mapping_tree *tree);

/* The lowest mapping that ends after `address`, or NULL. */
const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address);

/* The mapping that holds `address`, or NULL. */
const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address);

/*
 * Adds a mapping that is not empty, and cuts back those that it overlaps. `seed` decides the tree's
 * shape and nothing else; an input that cannot guess it cannot make the tree deep.
 */
void mapping_tree_put(struct mapping_tree **tree, struct mapping mapping, uint64_t seed);
