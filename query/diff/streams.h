/* Prints a comparison of chains: `hsdb diff --stream`. */
#pragma once

#include "query/diff/layout.h"

void diff_streams_print(const struct comparison *comparison, const struct diff_layout *layout,
			struct output *out);
