/* Which line became which, in all the source files of a module, also where code was moved. */
#pragma once

#include "query/pair/module_pair.h"

/*
 * Gives the pair's files their partners, and fills in its diff but for the edits. Files that have
 * not changed cost one comparison of their hashes.
 */
void source_diff_match(struct module_pair *pair);
void source_diff_free(struct source_diff *diff);

/* What became of a line. Nothing is known of a line that is blank, or in a file without source. */
struct line_fate {
	uint32_t file, number; /* in the other run; `number` is 0 if it has no counterpart */
	bool kept;	       /* the counterpart has the same text */
	bool edited, moved;    /* as in struct diff_line */
};

struct line_fate source_diff_fate(const struct module_pair *pair, enum side side, uint32_t file,
				  uint32_t number);

/* The lines of the diff that are from `first` to `last` in a file. None if it is unchanged. */
struct diff_range source_diff_range(const struct module_pair *pair, enum side side, uint32_t file,
				    uint32_t first, uint32_t last);

/* Likewise, from a function's definition to its last line with code. */
struct diff_range source_diff_function(const struct module_pair *pair, enum side side,
				       const struct source_function *function);

/* Whether the files of two lines of the diff both have text. */
bool source_diff_has_text(const struct module_pair *pair, uint32_t before, uint32_t after);

/* A line of the diff without its comments, or NULL. */
const char *source_diff_text(const struct module_pair *pair, enum side side, uint32_t line);
