/* Where renderers write. Nothing reaches the terminal until a command has succeeded. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_SARIF };

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_DIM, STYLE_WORSE, STYLE_BETTER, STYLE_CHANGED };

struct output {
	struct buffer text; /* all that follows the spilled bytes */
	uint64_t spilled;   /* the bytes that were moved to a scratch file */
	int scratch_fd;	    /* open while `spilled` is not 0 */
	bool cannot_spill;
	enum format format;
	size_t width; /* the columns that text should fit; 0 for no limit, as in a file */
	bool color;
};

/*
 * printf, for text with names from a file in it: all but newlines is made printable. The style
 * applies only with colour.
 */
PRINTF_LIKE(2, 3) void output_printf(struct output *out, const char *format, ...);
PRINTF_LIKE(3, 4)
void output_styled(struct output *out, enum style style, const char *format, ...);

/* A paragraph, broken at spaces to fit the width, with `prefix` (such as "# ") on each line. */
PRINTF_LIKE(3, 4)
void output_paragraph(struct output *out, const char *prefix, const char *format, ...);

enum align { ALIGN_LEFT, ALIGN_RIGHT };

/*
 * `text`, made printable and exactly `width` columns wide: padded, or shortened by short_name() and
 * then with ".." for its middle, since both ends of "ns::type<..>::method file.cc:12" matter.
 */
void output_cell(struct output *out, enum style style, const char *text, size_t width,
		 enum align align);

/* The same without padding, in at most `room` columns. */
void output_within(struct output *out, enum style style, const char *text, size_t room);

/* What output_within() would print, for one part of a cell. */
const char *output_shortened(struct arena *arena, const char *text, size_t width);

/* The columns of a line that are left after `used`, but at least `least`; SIZE_MAX for no limit. */
size_t output_room(const struct output *out, size_t used, size_t least);

/* The columns that output_cell() needs for all of `text`. */
size_t output_width_of(const char *text);

/* Drops trailing spaces, and ends the line. */
void output_end_line(struct output *out);

/* Moves a long text to the scratch file, all but its last byte. Without room there, it stays. */
void output_spill(struct output *out);

/* Writes all of the output. Returns false with errno set on failure. */
[[nodiscard]] bool output_write(const struct output *out, int fd);

/* The same to a file, as file_replace() does. */
[[nodiscard]] bool output_save(const struct output *out, const char *path);

void output_free(struct output *out);
