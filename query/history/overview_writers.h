/* An overview of all runs as text, JSON or CSV. */
#pragma once

#include "query/print/findings.h"
#include "query/series/overview.h"

/* The table has about `rows` runs, spread evenly, and those of the changes; or all for 0. */
void overview_text(const struct overview *overview, size_t rows, struct command_context context,
		   struct output *out);
/* JSON or CSV. */
void overview_data(const struct overview *overview, struct command_context context,
		   struct output *out);
