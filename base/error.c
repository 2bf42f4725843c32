/* Errors and warnings as values. */
#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/buffer.h"

PRINTF_LIKE(1, 0) static char *format_message(const char *format, va_list arguments)
{
	struct buffer text = {0};
	buffer_vprintf(&text, format, arguments);
	return buffer_steal(&text);
}

struct error *error_new(const char *format, ...)
{
	struct error *error = xmalloc(sizeof *error);
	va_list arguments;
	va_start(arguments, format);
	error->message = format_message(format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_os(int number, const char *path, const char *remedy)
{
	return error_new("%s: %s; %s", path, strerror(number), remedy);
}

void error_destroy(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

static void add_once(struct warnings *warnings, char *message)
{
	vec_for_each(known, &warnings->messages) {
		if (strcmp(*known, message) == 0) {
			free(message);
			return;
		}
	}
	vec_push(&warnings->messages, message);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	add_once(warnings, format_message(format, arguments));
	va_end(arguments);
}

void warnings_move(struct warnings *into, struct warnings *from)
{
	vec_for_each(message, &from->messages)
		add_once(into, *message);
	vec_free(&from->messages);
}

void warnings_free(struct warnings *warnings)
{
	vec_for_each(message, &warnings->messages)
		free(*message);
	vec_free(&warnings->messages);
}
