/* Text for a terminal: printable, styled and cut to width. */
#include "query/print/output.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "query/print/short_name.h"

enum { MOST_HELD = 1 << 20, COPY_STEP = 64 * 1024 };

static const char ELLIPSIS[] = "..";

static void begin_style(struct output *out, enum style style)
{
	static const char *const codes[] = {
		[STYLE_HEADING] = "\033[1m",  [STYLE_DIM] = "\033[2m",
		[STYLE_WORSE] = "\033[31m",   [STYLE_BETTER] = "\033[32m",
		[STYLE_CHANGED] = "\033[33m",
	};
	if (out->color && style != STYLE_PLAIN)
		buffer_add_text(&out->text, codes[style]);
}

static void end_style(struct output *out, enum style style)
{
	if (out->color && style != STYLE_PLAIN)
		buffer_add_text(&out->text, "\033[m");
}

/* Each line is styled on its own, because a pager resets the style at a line's end. */
PRINTF_LIKE(3, 0)
static void add_lines(struct output *out, enum style style, const char *format, va_list arguments)
{
	CLEANUP(buffer_free) struct buffer raw = {0};
	buffer_vprintf(&raw, format, arguments);
	buffer_text(&raw);
	for (char *rest = raw.data; rest;) {
		const char *line = strsep(&rest, "\n");
		if (*line) {
			begin_style(out, style);
			buffer_add_printable(&out->text, line);
			end_style(out, style);
		}
		if (rest)
			buffer_add_char(&out->text, '\n');
	}
}

void output_printf(struct output *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	add_lines(out, STYLE_PLAIN, format, arguments);
	va_end(arguments);
}

void output_styled(struct output *out, enum style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	add_lines(out, style, format, arguments);
	va_end(arguments);
}

void output_paragraph(struct output *out, const char *prefix, const char *format, ...)
{
	CLEANUP(buffer_free) struct buffer raw = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&raw, format, arguments);
	va_end(arguments);
	while (raw.size && raw.data[raw.size - 1] == '\n')
		raw.size--;
	buffer_text(&raw);

	size_t indent = text_width(prefix), column = indent;
	buffer_add_text(&out->text, prefix);
	for (char *rest = raw.data; rest;) {
		const char *word = strsep(&rest, " ");
		size_t width = output_width_of(word);
		if (out->width && column > indent && column + width > out->width) {
			output_end_line(out);
			buffer_add_text(&out->text, prefix);
			column = indent;
		}
		buffer_add_printable(&out->text, word);
		buffer_add_char(&out->text, ' ');
		column += width + 1;
	}
	output_end_line(out);
}

size_t output_width_of(const char *text)
{
	size_t plain = 0;
	while (text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (!text[plain])
		return plain;
	CLEANUP(buffer_free) struct buffer printable = {0};
	buffer_add_printable(&printable, text);
	return text_width(buffer_text(&printable));
}

/* Steps over whole characters while they fit `*width`, which is left at the columns used. */
static const char *skip_columns(const char *text, size_t *width)
{
	size_t used = 0;
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		uint32_t point;
		char character[5] = {0};
		length = utf8_decode(text, left, &point);
		memcpy(character, text, length);
		if (used + text_width(character) > *width)
			break;
		used += text_width(character);
	}
	*width = used;
	return text;
}

/* The end gets the larger part: it has the method's name, the file and the line. */
static void shorten(struct buffer *text, size_t width)
{
	AUTO_FREE char *whole = buffer_steal(text);
	size_t dots = MIN(width, strlen(ELLIPSIS)), head = (width - dots) * 2 / 5;
	const char *head_end = skip_columns(whole, &head);
	buffer_add(text, whole, (size_t)(head_end - whole));
	buffer_add(text, ELLIPSIS, dots);

	size_t room = width - dots - head, skipped = text_width(whole) - room;
	const char *tail = skip_columns(whole, &skipped);
	uint32_t point;
	if (text_width(tail) > room)
		tail += utf8_decode(tail, strlen(tail), &point);
	buffer_add_text(text, tail);
}

void output_cell(struct output *out, enum style style, const char *text, size_t width,
		 enum align align)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(buffer_free) struct buffer shown = {0};
	buffer_add_printable(&shown, short_name(&arena, text, width));
	if (text_width(buffer_text(&shown)) > width)
		shorten(&shown, width);
	size_t used = text_width(buffer_text(&shown)), padding = width - MIN(used, width);
	buffer_add_repeated(&out->text, ' ', align == ALIGN_RIGHT ? padding : 0);
	if (shown.size) {
		begin_style(out, style);
		buffer_add(&out->text, shown.data, shown.size);
		end_style(out, style);
	}
	buffer_add_repeated(&out->text, ' ', align == ALIGN_LEFT ? padding : 0);
}

const char *output_shortened(struct arena *arena, const char *text, size_t width)
{
	struct output shortened = {0};
	output_within(&shortened, STYLE_PLAIN, text, width);
	text = arena_strdup(arena, buffer_text(&shortened.text));
	buffer_free(&shortened.text);
	return text;
}

size_t output_room(const struct output *out, size_t used, size_t least)
{
	return out->width ? MAX(out->width, used + least) - used : SIZE_MAX;
}

void output_within(struct output *out, enum style style, const char *text, size_t room)
{
	CLEANUP(arena_free) struct arena arena = {0};
	text = short_name(&arena, text, room);
	size_t width = output_width_of(text);
	output_cell(out, style, text, MIN(width, room), ALIGN_LEFT);
}

void output_end_line(struct output *out)
{
	while (out->text.size && out->text.data[out->text.size - 1] == ' ')
		out->text.size--;
	buffer_add_char(&out->text, '\n');
	output_spill(out);
}

void output_spill(struct output *out)
{
	if (out->text.size < MOST_HELD || out->cannot_spill)
		return;
	size_t size = out->text.size - 1;
	const char *directory;
	if (!out->spilled)
		out->scratch_fd = open_scratch(&directory);
	out->cannot_spill =
		out->scratch_fd < 0 || !write_fully(out->scratch_fd, out->text.data, size);
	if (!out->cannot_spill) {
		out->spilled += size;
		out->text.data[0] = out->text.data[size];
		out->text.size = 1;
	} else if (!out->spilled) {
		close_fd(&out->scratch_fd);
	}
}

bool output_write(const struct output *out, int fd)
{
	char piece[COPY_STEP];
	for (uint64_t at = 0; at < out->spilled; at += sizeof piece) {
		size_t size = (size_t)MIN(out->spilled - at, sizeof piece);
		if (pread_fully(out->scratch_fd, piece, size, at) != (ssize_t)size ||
		    !write_fully(fd, piece, size))
			return false;
	}
	return write_fully(fd, out->text.data, out->text.size);
}

static bool write_output(const void *out, int fd)
{
	return output_write(out, fd);
}

bool output_save(const struct output *out, const char *path)
{
	return file_replace_with(path, write_output, out);
}

void output_free(struct output *out)
{
	if (out->spilled)
		close_fd(&out->scratch_fd);
	out->spilled = 0;
	buffer_free(&out->text);
}
