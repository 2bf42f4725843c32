/* Gives a comparison's rows their cells, some rows at a time. */
#pragma once

#include "query/compare/comparison.h"

/* Fills these rows, among which one may come twice. All other rows lose their cells. */
[[nodiscard]] struct error *comparison_fill(struct comparison *comparison,
					    struct comparison_row *const *rows, size_t count);

/* In a pass over `rows`, sees that the one at `index` is filled, by filling many from there on. */
[[nodiscard]] struct error *comparison_fill_from(struct comparison *comparison, const row_vec *rows,
						 size_t index);
