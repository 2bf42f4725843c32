/* What `hsdb explain` prints. */
#pragma once

#include "query/print/findings.h"

/*
 * Writes text, Markdown, JSON or CSV, by the output's format. `suite` has the two patterns that
 * the lists' runs were found by, or is NULL for one list.
 */
void explain_write(const struct finding_list *lists, size_t count, const char *const *suite,
		   struct output *out);
