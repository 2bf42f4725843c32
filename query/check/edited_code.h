/*
 * Tests the lines of edited functions, where there are no chains to test. A new line that takes 2%
 * stands out, even if its function varies by as much from one recording to the next.
 */
#pragma once

#include "query/check/line_growth.h"

struct edited_code {
	struct verdict_table table; /* a detail of the functions' table */
	const struct edited_part *parts;
};

/* All is made in `arena`. */
struct edited_code edited_code_of(struct line_table *lines, struct arena *arena);

/* Once the table is judged: the verdict on a function row, by its lines if they say more. */
struct verdict edited_code_verdict(const struct edited_code *code, const struct ledger *ledger,
				   size_t row);
