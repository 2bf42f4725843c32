/* Sets of disjoint mappings, as treaps whose shared nodes are copied before they change. */
#include "ingest/maps/mapping_tree.h"

#include "base/alloc.h"
#include "base/hash.h"

struct mapping_tree {
	struct mapping mapping;
	struct mapping_tree *lower, *higher;
	uint32_t priority; /* at least that of any node below */
	uint32_t references;
};

struct mapping_tree *mapping_tree_share(struct mapping_tree *tree)
{
	if (tree)
		tree->references++;
	return tree;
}

void mapping_tree_release(struct mapping_tree *tree)
{
	while (tree && --tree->references == 0) {
		struct mapping_tree *higher = tree->higher;
		mapping_tree_release(tree->lower);
		free(tree);
		tree = higher;
	}
}

const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *best = NULL;
	while (tree) {
		if (tree->mapping.end <= address) {
			tree = tree->higher;
		} else {
			best = &tree->mapping;
			tree = best->start <= address ? NULL : tree->lower;
		}
	}
	return best;
}

const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *next = mapping_tree_next(tree, address);
	return next && next->start <= address ? next : NULL;
}

static struct mapping_tree *node_create(struct mapping mapping, uint32_t priority)
{
	struct mapping_tree *node = xmalloc(sizeof *node);
	*node = (struct mapping_tree){.mapping = mapping, .priority = priority, .references = 1};
	return node;
}

/* Trades a reference for one to an equal node that nobody else can see. */
static struct mapping_tree *unshare(struct mapping_tree *node)
{
	if (node->references == 1)
		return node;
	struct mapping_tree *copy = node_create(node->mapping, node->priority);
	copy->lower = mapping_tree_share(node->lower);
	copy->higher = mapping_tree_share(node->higher);
	node->references--;
	return copy;
}

/* Trades `tree` for the mappings that start below `address`, and the rest. */
static void split(struct mapping_tree *tree, uint64_t address, struct mapping_tree **below,
		  struct mapping_tree **rest)
{
	while (tree) {
		struct mapping_tree *node = unshare(tree);
		if (node->mapping.start < address) {
			*below = node;
			below = &node->higher;
			tree = node->higher;
		} else {
			*rest = node;
			rest = &node->lower;
			tree = node->lower;
		}
	}
	*below = *rest = NULL;
}

/* Trades two trees, one wholly below the other, for their union. */
static struct mapping_tree *join(struct mapping_tree *low, struct mapping_tree *high)
{
	struct mapping_tree *root = NULL, **link = &root;
	while (low && high) {
		if (low->priority >= high->priority) {
			*link = unshare(low);
			link = &(*link)->higher;
			low = *link;
		} else {
			*link = unshare(high);
			link = &(*link)->lower;
			high = *link;
		}
	}
	*link = low ? low : high;
	return root;
}

/* A tree of the part of `mapping` from `start` to `end`. */
static struct mapping_tree *piece(const struct mapping *mapping, uint64_t start, uint64_t end,
				  uint64_t seed)
{
	if (start >= end)
		return NULL;
	struct mapping part = {start, end, mapping->offset + (start - mapping->start),
			       mapping->file};
	return node_create(part, (uint32_t)hash_mix(seed, start));
}

void mapping_tree_put(struct mapping_tree **tree, struct mapping mapping, uint64_t seed)
{
	const struct mapping *first = mapping_tree_find(*tree, mapping.start);
	const struct mapping *last = mapping_tree_find(*tree, mapping.end - 1);
	uint64_t from = first ? first->start : mapping.start;
	struct mapping_tree *middle = piece(&mapping, mapping.start, mapping.end, seed);
	if (first)
		middle = join(piece(first, first->start, mapping.start, seed), middle);
	if (last)
		middle = join(middle, piece(last, mapping.end, last->end, seed));

	struct mapping_tree *below, *rest, *covered, *above;
	split(*tree, from, &below, &rest);
	split(rest, mapping.end, &covered, &above);
	mapping_tree_release(covered);
	*tree = join(join(below, middle), above);
}
