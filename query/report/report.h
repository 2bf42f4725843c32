/* The views of `hsdb report`. Each writes text, JSON or CSV, by the output's format. */
#pragma once

#include "query/print/output.h"
#include "query/view/selection.h"

struct report {
	const struct view *view;
	struct selection selection;
	bool verbose;
};

/* These two need a view that passes view_require_chains(). */
void report_stream(const struct report *report, struct output *out);
void report_blocks(const struct report *report, struct output *out);

void report_functions(const struct report *report, struct output *out);
void report_lines(const struct report *report, struct output *out);
void report_callers(const struct report *report, struct output *out);
void report_branch_history(const struct report *report, struct output *out);
