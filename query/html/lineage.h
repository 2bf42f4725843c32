/* Joins the chains of a series of runs into sets, by pairing each run with those just before it. */
#pragma once

#include "query/html/series.h"

/* An item is a chain of one run. Items are numbered run by run. Starts zeroed. */
struct lineage {
	VEC(uint32_t) first_item; /* of each run, and one more for the end */
	VEC(uint32_t) parent;	  /* a set's root is its lowest item */
	VEC(float) weight;	  /* a set matters if these add up to 1 in some run */
	VEC(struct track_step) steps;
};

/* The steps' edits are made in `arena`. */
[[nodiscard]] struct error *lineage_find(const struct run_source *source, struct arena *arena,
					 struct warnings *warnings, struct lineage *ret);
uint32_t lineage_root(struct lineage *lineage, uint32_t item);
void lineage_free(struct lineage *lineage);

/* source_line_hash() of a line, or 0 if it is not known. */
uint32_t module_line_hash(const struct module *module, const char *file, uint32_t line);
