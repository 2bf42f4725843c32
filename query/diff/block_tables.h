/* The two text tables of a comparison of blocks. Each shows the first run and some later ones. */
#pragma once

#include "query/diff/block_rows.h"

struct block_table {
	const struct comparison *comparison;
	const row_vec *rows;
	const struct diff_layout *layout;
	size_t from, to; /* the later runs that it shows: from <= run < to */
	size_t width;	 /* of the output, or 0 */
};

/* A row for each block, with its share of the sampled cycles. `table` is zeroed. */
void block_table_of_shares(const struct block_table *source, struct table *table);

/* Blocks with their cycles. The rows are grouped. Returns their headings, which `table` owns. */
const char *const *block_table_of_cycles(const struct block_table *source, struct table *table);
