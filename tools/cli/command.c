/* Messages on standard error. */
#include "tools/cli/command.h"

#include <stdio.h>

#include "base/text.h"

void notice(const char *format, ...)
{
	CLEANUP(buffer_free) struct buffer raw = {0};
	CLEANUP(buffer_free) struct buffer line = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&raw, format, arguments);
	va_end(arguments);
	buffer_add_printable(&line, buffer_text(&raw));
	buffer_add_char(&line, '\n');
	fputs(buffer_text(&line), stderr);
}

void invocation_flush_warnings(struct invocation *call)
{
	vec_for_each(message, &call->warnings.messages)
		notice("hsdb: warning: %s", *message);
	warnings_free(&call->warnings);
}
