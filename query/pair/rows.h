/* Turns groups of items into the rows that pairing.h hands out. */
#pragma once

#include "query/pair/matcher.h"

/* Reads only the `group` and `events` of the items. Rows with both sides are PAIR_SAME. */
struct pair_row *rows_of_groups(const struct matcher *matcher, struct arena *arena,
				struct pair_rows *ret);
