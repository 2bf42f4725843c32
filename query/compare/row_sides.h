/* What the rows of a pairing amount to on each side. */
#pragma once

#include "query/compare/run_pair.h"

enum subject { SUBJECT_CHAINS, SUBJECT_BLOCKS, SUBJECT_FUNCTIONS };

size_t subject_count(const struct view *view, enum subject subject);
const struct amount *subject_amount(const struct view *view, enum subject subject, uint32_t index);
const struct pair_rows *subject_rows(struct pairing *pairing, enum subject subject);

/* Borrows `indices`. Sums of several are made in `arena`. */
struct members members_of(const struct view *view, enum subject subject, const uint32_t *indices,
			  size_t count, struct arena *arena);

/* Borrows both. */
struct verdict_input verdict_input_of(const struct members *before, const struct members *after,
				      enum pair_status status);

/* The rows of one pairing, ready to be judged. All is in the arena, and in the rows' order. */
struct row_sides {
	const struct pair_rows *pairs;
	struct members *members[SIDE_COUNT];
	struct verdict_table table;
};

struct row_sides row_sides_of(const struct run_pair *pair, enum subject subject,
			      struct arena *arena);
