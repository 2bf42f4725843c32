/* One later run against the first, in the rows of a comparison of any number of runs. */
#pragma once

#include "query/compare/row_sides.h"

/* The items of one view that stand in one row. */
struct row_members {
	uint32_t row;
	struct members members;
};

typedef VEC(struct row_members) row_members_vec;

/*
 * Appends the members of each row that has any, by row. `row_of` has a number below `row_count`
 * for each of the view's items, or NO_INDEX to leave it out. Their indices lie one after another.
 */
void group_by_row(const struct view *view, enum subject subject, const uint32_t *row_of,
		  size_t row_count, struct arena *arena, row_members_vec *ret);

/* A row that either of the two runs has. */
struct step_row {
	uint32_t row;
	const struct members *members[SIDE_COUNT]; /* never NULL */
	enum pair_status status;
	const struct edited_line *edits; /* as in struct pair_row */
	size_t edit_count;
};

typedef VEC(struct step_row) step_row_vec;

/* Appends them by row. They borrow the members and the pairing's rows. */
void step_rows_join(const row_members_vec *first, const row_members_vec *later,
		    const struct pair_rows *pairs, step_row_vec *ret);

/* Appends those that can be tested, with the numbers of their rows. */
void step_rows_test(const struct run_pair *pair, const step_row_vec *rows, tested_row_vec *tested);

/* The percentage of the hits in one side's items that have counterparts; NAN with none. */
double share_paired(const struct run_pair *pair, enum subject subject, enum side side);
