/* The gate's result as text, Markdown, JSON or CSV. */
#pragma once

#include "query/check/check.h"
#include "query/print/output.h"

struct check_report {
	const struct check *check;
	size_t top;		      /* rows of each kind; 0 for all */
	const char *database, *event; /* for the commands that it suggests, if they need them */
};

/* By the output's format. */
void check_render(const struct check_report *report, struct output *out);
