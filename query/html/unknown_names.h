/* Warns of names in a selection that no run of a series has. */
#pragma once

#include "query/html/series.h"

/* As selection_warn_of_unknown() over all the source's runs, but without loading them together. */
[[nodiscard]] struct error *series_warn_of_unknown(const struct run_source *source,
						   const struct selection *selection,
						   struct warnings *warnings);
