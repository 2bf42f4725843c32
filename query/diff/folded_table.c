/* Prints a table with as many lines to a row as it takes. */
#include "query/diff/folded_table.h"

#include <string.h>

#include "query/diff/short_name.h"

enum { GAP = 2 };

static const char first_prefix[] = "# ", later_prefix[] = "#     ";

/* Some columns, printed as a table of their own, whose lines are then dealt out among the rest. */
struct fold {
	struct buffer text;
	const char *next;   /* the first line not yet used */
	size_t title_lines; /* those above the rule */
};

/* The fewest columns of text in which a column of the table can be printed. */
static size_t least_width(const struct table *table, size_t index)
{
	const struct column *column = &table->columns.items[index];
	size_t width = 0;
	for (size_t at = index; at < table->cells.count; at += table->columns.count) {
		const char *text = table->cells.items[at].text;
		width = MAX(width, text ? output_width_of(text) : 1);
	}
	if (column->min_width)
		width = MIN(width, column->min_width);
	for (const char *title = table->no_header ? "" : column->title; *title;) {
		size_t word = strcspn(title, " ");
		width = MAX(width, word);
		title += word + (title[word] == ' ');
	}
	return width;
}

/* The end of the columns from `start` on that fit on one line. It takes at least one. */
static size_t fold_end(const struct table *table, size_t start, size_t room)
{
	size_t end = start, used = strlen(start ? later_prefix : first_prefix);
	for (; end < table->columns.count; end++) {
		used += least_width(table, end) + (end > start ? GAP : 0);
		if (room && used > room && end > start)
			break;
	}
	for (size_t i = end; end < table->columns.count && i > start; i--)
		if (table->columns.items[i].may_wrap)
			return i;
	return end;
}

/* Gives the last column that can shrink all the room that the others leave. */
static void shorten_names(struct table *part, size_t room)
{
	size_t count = part->columns.count, last = count, used = strlen(part->header_prefix);
	for (size_t i = 0; i < count; i++) {
		used += least_width(part, i) + (i ? GAP : 0);
		last = part->columns.items[i].min_width ? i : last;
	}
	if (last == count)
		return;
	size_t width = least_width(part, last) + (MAX(room, used) - used);
	for (size_t at = last; at < part->cells.count; at += count) {
		struct cell *cell = &part->cells.items[at];
		if (cell->text)
			cell->text = short_name(&part->arena, cell->text, width);
	}
}

static struct fold fold_of(const struct table *table, size_t start, size_t end,
			   const struct output *out)
{
	CLEANUP(table_free)
	struct table part = {
		.header_prefix = start ? later_prefix : first_prefix,
		.no_header = table->no_header,
	};
	for (size_t i = start; i < end; i++)
		vec_push(&part.columns, table->columns.items[i]);
	for (size_t row = 0; row < table->cells.count; row += table->columns.count)
		for (size_t i = start; i < end; i++)
			vec_push(&part.cells, table->cells.items[row + i]);
	if (out->width)
		shorten_names(&part, out->width);
	struct output printed = {.width = out->width, .color = out->color};
	table_print(&part, &printed);

	struct fold fold = {.next = buffer_text(&printed.text)};
	fold.text = printed.text;
	/* A row starts with the margin's spaces, and the rule is the last line of the header. */
	for (const char *line = fold.next; *line == '#'; line = strchr(line, '\n') + 1)
		fold.title_lines += line != fold.next;
	return fold;
}

/* Passes over a fold's next line, and prints it to `out` unless that is NULL or it is empty. */
static void take_line(struct fold *fold, struct output *out)
{
	size_t length = strcspn(fold->next, "\n");
	if (out && length)
		buffer_add(&out->text, fold->next, length + 1);
	fold->next += length + 1;
}

static void print_heading(const char *heading, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	if (out->width)
		heading = short_name(&arena, heading, out->width);
	size_t width = output_width_of(heading);
	output_cell(out, STYLE_HEADING, heading, out->width ? MIN(width, out->width) : width,
		    ALIGN_LEFT);
	output_end_line(out);
}

void folded_table_print(const struct table *table, const char *const *headings, struct output *out)
{
	AUTO_FREE VEC(struct fold) folds = {0};
	for (size_t start = 0, end; start < table->columns.count; start = end) {
		end = fold_end(table, start, out->width);
		vec_push(&folds, fold_of(table, start, end, out));
	}
	vec_for_each(fold, &folds)
		for (size_t i = 0; i < fold->title_lines; i++)
			take_line(fold, out);
	vec_for_each(fold, &folds)
		if (!table->no_header)
			take_line(fold, fold == folds.items ? out : NULL);
	for (size_t row = 0; row * table->columns.count < table->cells.count; row++) {
		if (headings && headings[row])
			print_heading(headings[row], out);
		vec_for_each(fold, &folds)
			take_line(fold, out);
	}
	vec_for_each(fold, &folds)
		buffer_free(&fold->text);
}
