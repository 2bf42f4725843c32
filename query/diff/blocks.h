/* Prints a comparison of blocks: `hsdb diff --blocks` and `hsdb diff -c cycles`. */
#pragma once

#include "query/diff/layout.h"

/* `top` keeps the rows that changed most; `by_function` then groups them. */
[[nodiscard]] struct error *diff_blocks_print(struct comparison *comparison, bool by_function,
					      const struct diff_layout *layout, struct output *out);
