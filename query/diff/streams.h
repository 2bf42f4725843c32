/* Prints a comparison of chains: `hsdb diff --stream`. */
#pragma once

#include "query/diff/layout.h"

[[nodiscard]] struct error *diff_streams_print(struct comparison *comparison,
					       const struct diff_layout *layout,
					       struct output *out);
