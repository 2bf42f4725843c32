/* What depends on whether a person is watching: width, colour and the pager. */
#pragma once

#include "base/error.h"
#include "query/print/output.h"

/* In the order of the words of --color. */
enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

/* The columns of the terminal on `fd`, or 0 if there is none, or it is a dumb one. */
size_t terminal_columns(int fd);

/* Sets the width and colour of `out` for standard output. $COLUMNS overrides the width. */
void terminal_configure(struct output *out, enum color_choice color);

/*
 * Writes `text` to standard output, through $PAGER if that is allowed and it would not fit the
 * terminal. A reader that has gone away is no error.
 */
[[nodiscard]] struct error *terminal_print(const struct output *out, bool may_page);
