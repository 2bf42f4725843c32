/* Splits the lists that users supply into lines, however an editor has saved them. */
#pragma once

#include <string.h>

#include "base/text.h"

/* Cuts off and returns the next line that is not empty, less any byte order mark; or NULL. */
static inline char *take_line(char **rest)
{
	for (char *line; (line = strsep(rest, "\r\n"));) {
		line += byte_order_mark_size(line, strlen(line));
		if (*line)
			return line;
	}
	return NULL;
}
