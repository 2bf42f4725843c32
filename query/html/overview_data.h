/* The part of a page's data that needs no chains: runs, change points, and explanations. */
#pragma once

#include "query/html/page.h"
#include "query/series/overview.h"

/* Writes members of the outermost object. The overview is of the set. */
[[nodiscard]] struct error *overview_data_write(struct run_set *set,
						const struct overview *overview,
						const struct page_options *options,
						struct warnings *warnings, struct buffer *text);
