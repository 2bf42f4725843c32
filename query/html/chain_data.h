/* The chains in a page's data. model.js reads that, and describes its form. */
#pragma once

#include "query/html/content.h"

/* Appends members of the outermost object. It loads each run once more, for its listings. */
[[nodiscard]] struct error *chain_data_write(const struct page_content *content,
					     struct buffer *text);
