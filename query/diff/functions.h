/* Prints runs compared by function, module or line: plain `hsdb diff`. */
#pragma once

#include "query/diff/layout.h"
#include "query/diff/overhead.h"

void diff_functions_print(const struct overhead *overhead, const struct diff_layout *layout,
			  struct output *out);
