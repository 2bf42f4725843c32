/* Fits a table to the width of a terminal. */
#include "query/print/table_layout.h"

#include <string.h>

#include "base/text.h"

enum { GAP = 2, LATER_LINE_INDENT = 4 };

struct placed_column {
	const struct column *column;
	size_t width;
	size_t cells_width, title_width, word_width; /* the last is the title's longest word */
	unsigned line;				     /* of its row, from 0 */
};

struct layout {
	const struct table *table;
	struct placed_column *columns;
	size_t count, limit;
	size_t margin; /* the width of the header's prefix */
	unsigned lines;
};

static const char *cell_text(const struct cell *cell)
{
	return cell->text ? cell->text : "-";
}

static void measure(struct layout *layout)
{
	const struct table *table = layout->table;
	for (size_t i = 0; i < layout->count; i++) {
		struct placed_column *placed = &layout->columns[i];
		placed->column = &table->columns.items[i];
		for (size_t at = i; at < table->cells.count; at += layout->count) {
			size_t width = output_width_of(cell_text(&table->cells.items[at]));
			placed->cells_width = MAX(placed->cells_width, width);
		}
		const char *title = table->no_header ? "" : placed->column->title;
		placed->title_width = output_width_of(title);
		for (size_t word; *title; title += word + (title[word] == ' ')) {
			word = strcspn(title, " ");
			placed->word_width = MAX(placed->word_width, word);
		}
	}
}

static size_t line_indent(const struct layout *layout, unsigned line)
{
	return layout->margin + (line ? LATER_LINE_INDENT : 0);
}

static bool line_fits(const struct layout *layout, unsigned line)
{
	size_t width = line_indent(layout, line);
	for (size_t i = 0; i < layout->count; i++)
		width += layout->columns[i].line == line ? layout->columns[i].width + GAP : 0;
	return !layout->limit || width <= layout->limit + GAP;
}

static size_t narrowest(const struct placed_column *placed)
{
	size_t least = placed->column->min_width ? placed->column->min_width : SIZE_MAX;
	return MAX(MIN(least, placed->cells_width), placed->word_width);
}

static void fit_line(struct layout *layout, unsigned line)
{
	struct placed_column *end = layout->columns + layout->count;
	for (struct placed_column *placed = layout->columns; placed < end; placed++)
		if (placed->line == line)
			placed->width = MAX(placed->cells_width, placed->title_width);
	if (line_fits(layout, line))
		return;
	for (struct placed_column *placed = layout->columns; placed < end; placed++) {
		size_t cells = MIN(placed->cells_width, MAX(layout->limit, narrowest(placed)));
		if (placed->line == line)
			placed->width = MAX(cells, placed->word_width);
	}
	while (!line_fits(layout, line)) {
		struct placed_column *widest = NULL;
		for (struct placed_column *placed = layout->columns; placed < end; placed++)
			if (placed->line == line && placed->width > narrowest(placed) &&
			    (!widest || placed->width >= widest->width))
				widest = placed;
		if (!widest)
			return;
		widest->width--;
	}
}

/* The end of the columns from `start` on that go on one line. It takes at least one. */
static size_t line_end(const struct layout *layout, unsigned line, size_t start)
{
	size_t end = start + 1,
	       used = line_indent(layout, line) + narrowest(&layout->columns[start]);
	for (; end < layout->count; end++) {
		used += GAP + narrowest(&layout->columns[end]);
		if (layout->limit && used > layout->limit)
			break;
	}
	for (size_t i = start + 1; end < layout->count && i <= end; i++)
		if (layout->columns[i].column->may_wrap)
			return i;
	return end;
}

static void fit(struct layout *layout)
{
	for (size_t at = 0; at < layout->count; layout->lines++)
		for (size_t end = line_end(layout, layout->lines, at); at < end; at++)
			layout->columns[at].line = layout->lines;
	for (unsigned line = 0; line < layout->lines; line++)
		fit_line(layout, line);
}

/* How much of the start of `title` goes on one line. */
static size_t title_piece(const char *title, size_t width)
{
	if (output_width_of(title) <= width)
		return strlen(title);
	size_t length = strcspn(title, " ");
	for (size_t at = length; at <= width && title[at]; at++)
		if (title[at] == ' ')
			length = at;
	return length;
}

static const char *after_piece(const char *title, size_t width)
{
	title += title_piece(title, width);
	return title + (*title == ' ');
}

static size_t title_height(const struct placed_column *placed)
{
	size_t height = 0;
	for (const char *rest = placed->column->title; *rest; height++)
		rest = after_piece(rest, placed->width);
	return height;
}

/* A title ends on the header's last line. `above` counts the lines up from that one. */
static void print_title(const struct placed_column *placed, size_t above, struct output *out)
{
	size_t height = title_height(placed);
	const char *rest = above < height ? placed->column->title : "";
	for (size_t skip = above + 1; skip < height; skip++)
		rest = after_piece(rest, placed->width);
	AUTO_FREE char *piece = xasprintf("%.*s", (int)title_piece(rest, placed->width), rest);
	output_cell(out, STYLE_HEADING, piece, placed->width, placed->column->align);
}

static void begin_header_line(const struct layout *layout, unsigned line, struct output *out)
{
	buffer_add_text(&out->text, layout->margin ? layout->table->header_prefix : "");
	buffer_add_repeated(&out->text, ' ', line_indent(layout, line) - layout->margin);
}

static void print_header(const struct layout *layout, unsigned line, struct output *out)
{
	size_t height = 0;
	for (size_t i = 0; i < layout->count; i++)
		if (layout->columns[i].line == line)
			height = MAX(height, title_height(&layout->columns[i]));
	while (height--) {
		begin_header_line(layout, line, out);
		for (size_t i = 0; i < layout->count; i++) {
			if (layout->columns[i].line == line) {
				print_title(&layout->columns[i], height, out);
				buffer_add_repeated(&out->text, ' ', GAP);
			}
		}
		output_end_line(out);
	}
}

/* perf's dotted rule, under a header that has perf's prefix. */
static void print_rule(const struct layout *layout, struct output *out)
{
	begin_header_line(layout, 0, out);
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->columns[i].line == 0) {
			buffer_add_repeated(&out->text, '.', layout->columns[i].width);
			buffer_add_repeated(&out->text, ' ', GAP);
		}
	}
	output_end_line(out);
}

static void print_row(const struct layout *layout, const struct cell *cells, unsigned line,
		      struct output *out)
{
	buffer_add_repeated(&out->text, ' ', line_indent(layout, line));
	for (size_t i = 0; i < layout->count; i++) {
		const struct placed_column *placed = &layout->columns[i];
		if (placed->line != line)
			continue;
		output_cell(out, cells[i].style, cell_text(&cells[i]), placed->width,
			    placed->column->align);
		buffer_add_repeated(&out->text, ' ', GAP);
	}
	output_end_line(out);
}

static void print_heading(const char *heading, struct output *out)
{
	output_within(out, STYLE_HEADING, heading, output_room(out, 0, 1));
	output_end_line(out);
}

void table_print_aligned(const struct table *table, struct output *out)
{
	AUTO_FREE struct placed_column *columns = xcalloc(table->columns.count, sizeof *columns);
	struct layout layout = {
		.table = table,
		.columns = columns,
		.count = table->columns.count,
		.limit = out->width,
		.margin = table->header_prefix ? text_width(table->header_prefix) : 0,
	};
	measure(&layout);
	fit(&layout);
	for (unsigned line = 0; !table->no_header && line < layout.lines; line++)
		print_header(&layout, line, out);
	if (!table->no_header && layout.margin)
		print_rule(&layout, out);
	for (size_t row = 0; layout.count && row < table->cells.count / layout.count; row++) {
		if (table->headings && table->headings[row])
			print_heading(table->headings[row], out);
		for (unsigned line = 0; line < layout.lines; line++)
			print_row(&layout, table->cells.items + row * layout.count, line, out);
	}
}
