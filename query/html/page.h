/* `hsdb html`: a series of runs as one page that needs nothing but a browser. */
#pragma once

#include "base/buffer.h"
#include "query/stats/verdict.h"
#include "query/view/run_set.h"
#include "query/view/selection.h"

enum {
	PAGE_CHAINS = 300,
	PAGE_BYTES = 4500 * 1000,
};

struct page_options {
	const char *title;
	struct selection selection;
	size_t byte_limit; /* fewer chains than `top` are shown if that takes more; 0 for none */
	enum scale_mode scale;
	const char *event;	  /* as it was asked for, or NULL */
	const char *const *notes; /* sentences on the runs that were left out */
	size_t note_count;
};

struct page {
	struct buffer html;
	size_t chains, all_chains; /* on the page, and in the runs */
};

/* The event is chosen, and every run has chains of it. `*ret` starts zeroed. */
[[nodiscard]] struct error *page_create(struct run_set *runs, const struct page_options *options,
					struct warnings *warnings, struct page *ret);
void page_free(struct page *page);
