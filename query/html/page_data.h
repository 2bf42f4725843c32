/* The JSON inside a page. model.js reads it, and describes its form. It is not an interface. */
#pragma once

#include "query/html/content.h"

/* Loads each run once more, for its listings. */
[[nodiscard]] struct error *page_data_write(const struct page_content *content,
					    struct buffer *text);
