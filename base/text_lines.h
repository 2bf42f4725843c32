/* Splits the lists that users supply into lines, however an editor has saved them. */
#pragma once

#include <string.h>

#include "base/text.h"

/* Cuts off and returns the next line that is not empty, less any byte order mark; or NULL. */
static inline char *take_line(char **rest)
{
	static const char mark[] = "\xef\xbb\xbf";
	for (char *line; (line = strsep(rest, "\r\n"));) {
		line += text_starts_with(line, mark) ? strlen(mark) : 0;
		if (*line)
			return line;
	}
	return NULL;
}
