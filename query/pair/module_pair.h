/* A module of the old run with its counterpart in the new, and the maps between their parts. */
#pragma once

#include "disasm/disasm.h"
#include "query/pair/align.h"
#include "query/pair/source_index.h"
#include "query/pair/source_map.h"

/* A line that is not blank, in a file that changed; or the start or the end of such a file. */
struct diff_line {
	uint32_t file, number;
	uint32_t partner; /* among the other side's lines of the diff, or NO_INDEX */
	uint32_t code;	  /* the first of its copies among the index's lines, or NO_INDEX */
	bool defines;	  /* the definition of one of the index's functions starts on it */
	bool defines_renamed;
	bool kept; /* its partner has the same text */
	bool in_gap;
	bool edited; /* it says something else, or is elsewhere within its function */
	bool moved;
};

/* Lines of the diff, all of one side. */
struct diff_range {
	uint32_t begin, end;
};

/* What stands in one place before and after. Both are NO_INDEX on a side that lacks the file. */
struct diff_gap {
	struct diff_range sides[SIDE_COUNT];
};

static inline bool diff_gap_has_both_sides(const struct diff_gap *gap)
{
	return gap->sides[SIDE_OLD].begin < gap->sides[SIDE_OLD].end &&
	       gap->sides[SIDE_NEW].begin < gap->sides[SIDE_NEW].end;
}

/* See source_diff.h and hunks.h. */
struct source_diff {
	VEC(struct diff_line) lines[SIDE_COUNT];
	VEC(uint64_t) keys[SIDE_COUNT]; /* a hash of each line; 0 for the ends of a file */
	VEC(struct diff_gap) gaps;	/* between the stretches that were matched as a whole */
	VEC(struct source_edit) edits;
};

struct module_pair {
	const struct module *modules[SIDE_COUNT];
	bool identical;	    /* the same build */
	bool related;	    /* they share so many names that one more is no coincidence */
	bool shares_source; /* once it is open: some source function has a partner */
	bool is_open;	    /* the rest is set */
	bool wants_lines;   /* even of one build, for which addresses otherwise do */
	bool has_tree;	    /* some source comes from --before or --after */
	struct source_index indexes[SIDE_COUNT];
	struct source_diff diff;
	struct map renamed_words;     /* the source_function_word()s, before and after, mixed */
	uint64_t renamed_callees[64]; /* for each callee_bit() before, those that it became */
	struct decoders *decoders;    /* those of all pairs */
	struct arena arena;
};

struct module_pairs {
	VEC(struct module_pair) all;
	uint32_t *of_module[SIDE_COUNT]; /* an index in `all`, or NO_INDEX */
	struct decoders *decoders;
};

/* Finds the counterparts of the runs' modules. This is cheap: no pair is opened. */
void module_pairs_init(const struct run *before, const struct run *after, struct module_pairs *ret);
void module_pairs_free(struct module_pairs *pairs);

/* The pair of a module, or NULL. */
struct module_pair *module_pairs_find(const struct module_pairs *pairs, enum side side,
				      uint32_t module);

/* Makes the indexes, unless that is done. Source trees are read after this and before opening. */
void module_pair_index(struct module_pair *pair);

/* Gives files and functions their partners, and finds the edits, unless that is done. */
void module_pair_open(struct module_pair *pair);

static inline bool module_pair_may_have_edits(const struct module_pair *pair)
{
	return pair &&
	       (pair->has_tree || (!pair->identical && pair->modules[SIDE_OLD]->source_count &&
				   pair->modules[SIDE_NEW]->source_count));
}

static inline struct compared_file *pair_file(const struct module_pair *pair, enum side side,
					      uint32_t file)
{
	return &pair->indexes[side].files.items[file];
}

static inline struct source_function *pair_function(const struct module_pair *pair, enum side side,
						    uint32_t function)
{
	return &pair->indexes[side].functions.items[function];
}

static inline struct diff_line *diff_line_at(const struct module_pair *pair, enum side side,
					     uint32_t line)
{
	return &pair->diff.lines[side].items[line];
}

static inline void module_pair_join_files(struct module_pair *pair, uint32_t before, uint32_t after)
{
	pair_file(pair, SIDE_OLD, before)->partner = after;
	pair_file(pair, SIDE_NEW, after)->partner = before;
}
