/* Joins the chains of a series of runs into sets, by pairing each run with those just before it. */
#pragma once

#include "query/html/series.h"

/* A row of a direct diff. */
struct diffed_row {
	const uint32_t *members[SIDE_COUNT]; /* indices in the views, hottest first */
	uint32_t member_count[SIDE_COUNT];
	const struct track_edit *edits;
	uint32_t edit_count;
	uint32_t hottest; /* an item */
	struct finding finding;
};

struct diffed_pair {
	uint32_t old, new;
	struct scaling scaling;
	const struct diffed_row *rows; /* those that matter */
	size_t row_count;
};

/* An item is a chain of one run. Items are numbered run by run. Starts zeroed. */
struct lineage {
	VEC(uint32_t) first_item; /* of each run, and one more for the end */
	VEC(uint32_t) parent;	  /* a set's root is its lowest item */
	VEC(float) weight;	  /* a set matters if these add up to 1 in some run */
	VEC(struct track_step) steps;
	VEC(struct diffed_pair) diffs;
	struct arena arena; /* for the rows of those */
};

/* Edits and notes are made in `arena`. */
[[nodiscard]] struct error *lineage_find(const struct run_source *source, enum scale_mode scale,
					 struct arena *arena, struct warnings *warnings,
					 struct lineage *ret);
uint32_t lineage_root(struct lineage *lineage, uint32_t item);
void lineage_free(struct lineage *lineage);

/* source_line_hash() of a line, or 0 if it is not known. */
uint32_t module_line_hash(const struct module *module, const char *file, uint32_t line);
