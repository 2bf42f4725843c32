/* The JSON inside a page. model.js reads it, and describes its form. It is not an interface. */
#pragma once

#include "query/html/judgement.h"
#include "query/html/page.h"

struct page_content {
	const struct run_source *source;
	const struct page_options *options;
	const struct series *series;
	struct judgement judgement;
	size_t shown; /* how many of the ranked tracks */
};

/* Opens each run once more, for its listings. */
[[nodiscard]] struct error *page_data_write(const struct page_content *content,
					    struct buffer *text);
