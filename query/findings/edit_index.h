/* The edits between two runs: where each is, what depends on it, and whether it can cost time. */
#pragma once

#include "query/findings/own_tree.h"
#include "query/findings/words.h"

struct indexed_edit {
	const struct source_edit *edit;
	uint32_t function; /* the source function that it is in, or NO_INDEX */
	bool is_heading;   /* it is on that function's first line, which declares it */
	/* Made on first use. */
	double potency;
	struct sums dependents; /* as from words_weigh_dependents() */
	bool has_potency, has_dependents;
};

struct edit_index {
	struct source_map *map;
	struct own_tree *tree;
	VEC(struct indexed_edit) edits;
	struct map of_line; /* from the source map's lines to indices in `edits` */
	struct sums
		new_words; /* how often each stands in the new lines of all edits, by its hash */
	struct words words;
	bool has_words;
};

/* It has the edits of own code, and borrows from the tree. */
void edit_index_init(struct own_tree *tree, struct edit_index *ret);
void edit_index_free(struct edit_index *index);

/* From 0 for an edit that left the instructions as they were, to 1 for one that changed them. */
double edit_potency(struct edit_index *index, struct indexed_edit *edit);

/* The words by which other code may depend on the edit, with weights up to 1. */
const struct sums *edit_dependents(struct edit_index *index, struct indexed_edit *edit);
