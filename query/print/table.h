/* Rows and columns, printed as aligned text, CSV or Markdown. Rows of data come through document.h.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "query/print/output.h"

struct column {
	const char *title; /* in text it is broken at spaces over several lines if room is short */
	enum align align;
	/* When room is short its cells may be shortened to this width. 0 keeps them whole. */
	size_t min_width;
	/*
	 * A row that cannot fit goes on in indented lines, and breaks before this column if it can.
	 */
	bool may_wrap;
};

struct cell {
	const char *text;
	enum style style;
	bool is_name; /* from a file, so CSV must keep it from being read as a formula */
};

/* Starts zeroed. Add all columns, then the cells row by row. Everything is copied. */
struct table {
	VEC(struct column) columns;
	VEC(struct cell) cells;
	const char *header_prefix; /* text: put before the titles, as perf's "# "; or NULL */
	const char *const
		*headings; /* text: for each row a line to print above it, or NULL; or NULL */
	bool no_header;
	struct arena arena;
};

void table_add_column(struct table *table, struct column column);

/* `format` takes the one double. NULL for NAN and the infinities. */
const char *figure_text(struct arena *arena, const char *format, double value);

/* A name or other text. NULL is absent: "-" in text, and empty in CSV. */
void table_name(struct table *table, const char *text);
PRINTF_LIKE(2, 3) void table_printf(struct table *table, const char *format, ...);
void table_number(struct table *table, const char *format, double value);
/* Sets the style of the cell added last. */
void table_style(struct table *table, enum style style);

/* Prints in the output's format, which is not JSON. */
void table_print(const struct table *table, struct output *out);
/* Unpadded, with `separator` between cells, and "." for it inside names, like perf's -t. */
void table_print_separated(const struct table *table, const char *separator, struct output *out);
void table_free(struct table *table);
