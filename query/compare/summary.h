/* A comparison of two runs as plain data, which outlives the runs and can be cached. */
#pragma once

#include "base/buffer.h"
#include "query/compare/row_sides.h"

struct summary_row {
	enum pair_status status;
	enum verdict_kind verdict;
	const uint64_t *keys[SIDE_COUNT]; /* subject_key() of the members, hottest first */
	uint32_t key_count[SIDE_COUNT];
	/* Of a row that one side lacks: equal for the same unedited code in any other build. */
	uint32_t signature;
	float hits[SIDE_COUNT];	       /* only if the verdict is significant */
	const char *names[SIDE_COUNT]; /* of a function, without a compiler's suffix */
	const struct edited_line *edits;
	const uint32_t *edit_hashes; /* module_line_hash() of each */
	size_t edit_count;
};

/* Starts zeroed. */
struct pair_summary {
	struct scaling scaling; /* without its sizes */
	/* Rows of one key on both sides that are `same` and too small to be tested are left out. */
	VEC(struct summary_row) rows;
	size_t all_rows;
	struct arena arena;
};

/* Names an item among all runs of one build. A chain's key is its id. */
uint64_t subject_key(const struct view *view, enum subject subject, uint32_t index);

/* Appends the pair's scale, and its judged rows of `*subject` unless that is NULL. */
void pair_summary_encode(const struct run_pair *pair, const enum subject *subject,
			 struct buffer *out);

/* A set of keys and signatures that may also claim to have a few others. Starts zeroed. */
struct key_filter {
	uint64_t words[1024];
	size_t bits_set;
};

void key_filter_add(struct key_filter *filter, uint64_t key);

/*
 * Replaces `*ret`, which borrows the bytes. With a filter, it gets only rows that have one of its
 * keys or signatures. False if the bytes are malformed.
 */
[[nodiscard]] bool pair_summary_decode(const struct buffer *bytes, const struct key_filter *filter,
				       struct pair_summary *ret);
void pair_summary_free(struct pair_summary *summary);
