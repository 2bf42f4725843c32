/* `hsdb html`: a series of runs as one page that needs nothing but a browser. */
#pragma once

#include "base/buffer.h"
#include "query/print/findings.h"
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
	struct explanation_options explaining;
	struct command_context context;
	const char *const *notes; /* sentences on the runs that were left out */
	size_t note_count;
};

struct page {
	struct buffer html;
	size_t changes;
	size_t chains, all_chains; /* on the page, and in the runs */
};

/* Every run has the event, which is chosen anew. `*ret` starts zeroed. */
[[nodiscard]] struct error *page_create(struct run_set *runs, const char *event,
					const struct page_options *options,
					struct warnings *warnings, struct page *ret);
void page_free(struct page *page);
