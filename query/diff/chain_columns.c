/* Draws the chains of one row side by side. */
#include "query/diff/chain_columns.h"

#include <string.h>

#include "query/diff/paired_rows.h"
#include "query/print/wording.h"
#include "query/view/block_facts.h"

/* The usual measures are perf's. A mark hangs in the first place of the gap after its column. */
enum { USUAL_WIDTH = 35, USUAL_GAP = 5, RULE_WIDTH = 27, TIGHT_GAP = 2, NARROWEST = 34 };

struct column_site {
	const char *label;
	const char *annotation; /* "" for none */
	bool edited;
};

struct chain_column {
	const char *title; /* with three or more runs; else NULL */
	const char *figures;
	const struct column_site *entries;
	size_t entry_count;
};

/* Columns that are printed beside each other. */
struct column_band {
	const struct chain_column *columns;
	size_t count, width, gap;
};

struct column_line {
	const char *text;
	enum style style;
	bool marked;
};

const struct view_chain *cell_chain(const struct view *view, const struct comparison_cell *cell)
{
	return &view->chains[cell->members.indices[0]];
}

static struct chain_column column_of(struct arena *arena, const struct comparison *comparison,
				     const struct comparison_row *row, size_t run, bool annotate)
{
	const struct view *view = comparison->views[run];
	const struct comparison_cell *cell = &row->cells[run];
	struct chain_column column = {.figures = "not seen"};
	if (comparison->run_count > 2)
		column.title = arena_printf(arena, "[%zu] %s", run, view->run->tag);
	if (!cell->members.count)
		return column;

	const struct view_path *path = cell_chain(view, cell)->paths;
	const struct edit_marks *marks = &comparison->steps[run].marks;
	column.entry_count = 2 * (size_t)path->block_count;
	struct column_site *entries = ARENA_NEW(arena, struct column_site, column.entry_count);
	for (size_t i = 0; i < column.entry_count; i++) {
		struct site site = site_of_path(view, path, i);
		const struct view_block *block = path_block_of_site(view, path, i);
		bool is_branch = i % 2 == 0;
		entries[i] = (struct column_site){
			.label = site_label(arena, &site),
			.annotation =
				annotate && is_branch ? block_annotation(arena, view, block) : "",
			.edited = site_is_edited(&site, marks),
		};
	}
	column.entries = entries;
	column.figures = amount_text(arena, &cell->members.amount);
	return column;
}

/* The width of an entry whose annotation stands on the same line. */
static size_t entry_width(const struct column_site *entry)
{
	size_t width = output_width_of(entry->label);
	return *entry->annotation ? width + entry->edited + 1 + strlen(entry->annotation) : width;
}

static size_t wanted_width(const struct chain_column *columns, size_t count)
{
	size_t width = USUAL_WIDTH;
	for (const struct chain_column *column = columns; column < columns + count; column++) {
		width = MAX(width, strlen(column->figures));
		if (column->title)
			width = MAX(width, output_width_of(column->title));
		for (size_t i = 0; i < column->entry_count; i++)
			width = MAX(width, entry_width(&column->entries[i]));
	}
	return width;
}

/* Takes as many of the columns as fit in `room`. Gaps shrink before names do. */
static struct column_band band_fit(const struct chain_column *columns, size_t count, size_t room)
{
	struct column_band band = {columns, count, wanted_width(columns, count), USUAL_GAP};
	if (!room || count * (band.width + band.gap) - band.gap + 1 <= room)
		return band;
	size_t usable = room - 1 + TIGHT_GAP;
	band.gap = TIGHT_GAP;
	band.count = MIN(count, usable / (NARROWEST + TIGHT_GAP));
	band.count = MAX(band.count, 1);
	size_t available = MAX(usable / band.count, RULE_WIDTH + TIGHT_GAP) - TIGHT_GAP;
	band.width = MIN(band.width, available);
	return band;
}

/* The `index`th line of `text` when it is broken at spaces to `width`, or NULL past the last. */
static const char *wrapped_line(struct arena *arena, const char *text, size_t width, size_t index)
{
	while (*text) {
		size_t length = strlen(text);
		const char *space = length > width ? memrchr(text, ' ', width + 1) : NULL;
		length = space ? (size_t)(space - text) : length;
		if (index-- == 0)
			return arena_strndup(arena, text, length);
		text += length + (space != NULL);
	}
	return NULL;
}

/* An annotation that does not fit beside its site goes below it. `text` is NULL past the end. */
static struct column_line entry_line(struct arena *arena, const struct column_site *entry,
				     size_t width, size_t index)
{
	enum style style = entry->edited ? STYLE_CHANGED : STYLE_PLAIN;
	if (*entry->annotation && entry_width(entry) <= width)
		return (struct column_line){index ? NULL
						  : arena_printf(arena, "%s%s %s", entry->label,
								 entry->edited ? "*" : "",
								 entry->annotation),
					    style, false};
	if (!index)
		return (struct column_line){entry->label, style, entry->edited};
	return (struct column_line){wrapped_line(arena, entry->annotation, width, index - 1),
				    STYLE_DIM, false};
}

static void print_lines(const struct column_band *band, const struct column_line *lines,
			struct output *out)
{
	for (size_t i = 0; i < band->count; i++) {
		output_cell(out, lines[i].style, lines[i].text ? lines[i].text : "", band->width,
			    ALIGN_RIGHT);
		if (lines[i].marked)
			output_styled(out, STYLE_CHANGED, "*");
		buffer_add_repeated(&out->text, ' ', band->gap - lines[i].marked);
	}
	output_end_line(out);
}

static void print_head(const struct column_band *band, struct column_line *lines,
		       struct output *out)
{
	static const char rule[RULE_WIDTH + 1] = "---------------------------";
	if (band->columns->title) {
		for (size_t i = 0; i < band->count; i++)
			lines[i] = (struct column_line){band->columns[i].title, STYLE_DIM, false};
		print_lines(band, lines, out);
	}
	for (size_t i = 0; i < band->count; i++)
		lines[i] = (struct column_line){band->columns[i].figures, STYLE_PLAIN, false};
	print_lines(band, lines, out);
	for (size_t i = 0; i < band->count; i++)
		lines[i] = (struct column_line){rule, STYLE_DIM, false};
	print_lines(band, lines, out);
}

/* Fills in one line of each column's `entry`th site. False if none has that line. */
static bool gather_lines(struct arena *arena, const struct column_band *band, size_t entry,
			 size_t index, struct column_line *lines)
{
	bool any = false;
	for (size_t i = 0; i < band->count; i++) {
		const struct chain_column *column = &band->columns[i];
		lines[i] = entry < column->entry_count
				   ? entry_line(arena, &column->entries[entry], band->width, index)
				   : (struct column_line){0};
		any |= lines[i].text != NULL;
	}
	return any;
}

static void print_band(struct arena *arena, const struct column_band *band, struct output *out)
{
	struct column_line *lines = ARENA_NEW(arena, struct column_line, band->count);
	print_head(band, lines, out);
	for (size_t entry = 0; gather_lines(arena, band, entry, 0, lines); entry++) {
		size_t index = 0;
		do
			print_lines(band, lines, out);
		while (gather_lines(arena, band, entry, ++index, lines));
	}
}

void chain_columns_print(const struct comparison *comparison, const struct comparison_row *row,
			 bool annotate, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct chain_column *columns =
		ARENA_NEW(&arena, struct chain_column, comparison->run_count);
	size_t count = 0;
	for (size_t run = 0; run < comparison->run_count; run++)
		if (comparison->run_count > 2 || row->cells[run].members.count)
			columns[count++] = column_of(&arena, comparison, row, run, annotate);

	/* Every band has the first one's measures, so that the columns line up. */
	struct column_band band = band_fit(columns, count, out->width);
	for (size_t done = 0; done < count; done += band.count) {
		if (done)
			output_end_line(out);
		band.columns = columns + done;
		band.count = MIN(band.count, count - done);
		print_band(&arena, &band, out);
	}
}
