/* Writes a tree of fields as JSON, or picks the cells of a table from it. */
#include "query/print/document.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/intern.h"
#include "query/print/json.h"
#include "query/print/short_name.h"
#include "query/print/table.h"

enum { NARROWEST_FOLDED = 20 };

/* An object or a list that is open. */
struct open_field {
	bool is_list;
	bool is_picked; /* it is a row, or a column's path leads into it */
	size_t items, path_size;
	uint32_t column; /* of a list that fills one cell; else NO_INDEX */
};

struct document {
	struct output *out;
	struct json json;
	VEC(struct open_field) open;
	size_t rows_depth; /* the count of `open` inside the list of rows; 0 outside it */

	VEC(struct text_column) columns;
	struct intern paths;   /* of the columns, by their index */
	struct intern parents; /* all that those paths lead through */
	struct buffer path;    /* of the field written last, within its row */
	uint32_t column;       /* that picked it, or NO_INDEX */
	struct buffer joined;  /* the items of a list that fills one cell */
	struct table table;
	struct arena cell_texts;
};

bool document_is_table(const struct document *doc)
{
	return doc->out->format != FORMAT_JSON;
}

static struct open_field *innermost(const struct document *doc)
{
	assert(doc->open.count);
	return &doc->open.items[doc->open.count - 1];
}

static struct cell *cell_of(const struct document *doc, uint32_t column)
{
	return &doc->table.cells.items[doc->table.cells.count - doc->columns.count + column];
}

/* Steps to a field, and returns whether a column picks it. */
static bool pick(struct document *doc, const char *key)
{
	struct open_field *parent = innermost(doc);
	assert(parent->is_list == !key);
	doc->column = parent->column;
	if (parent->is_picked) {
		doc->path.size = parent->path_size;
		buffer_add_text(&doc->path, doc->path.size ? "." : "");
		if (key)
			buffer_add_text(&doc->path, key);
		else
			buffer_printf(&doc->path, "%zu", parent->items++);
		doc->column = intern_find(&doc->paths, doc->path.data, doc->path.size);
	}
	return doc->column != NO_INDEX;
}

bool document_wants(struct document *doc, const char *key)
{
	assert(key);
	return !document_is_table(doc) || pick(doc, key);
}

static void fill_cell(struct document *doc, const char *text, bool is_name)
{
	if (innermost(doc)->column != NO_INDEX)
		buffer_printf(&doc->joined, "%s%s", doc->joined.size ? " " : "", text);
	else
		*cell_of(doc, doc->column) = (struct cell){
			.text = arena_strdup(&doc->cell_texts, text), .is_name = is_name};
}

static void open_field(struct document *doc, const char *key, bool is_list)
{
	struct open_field field = {.is_list = is_list, .column = NO_INDEX};
	if (!document_is_table(doc)) {
		(is_list ? json_open_array : json_open_object)(&doc->json, key);
	} else if (doc->open.count == doc->rows_depth) {
		field.is_picked = doc->rows_depth > 0;
		vec_extend_to(&doc->table.cells, doc->table.cells.count + doc->columns.count);
	} else if (pick(doc, key)) {
		assert(is_list);
		field.column = doc->column;
		doc->joined.size = 0;
	} else if (innermost(doc)->is_picked) {
		field.is_picked =
			intern_find(&doc->parents, doc->path.data, doc->path.size) != NO_INDEX;
		field.path_size = doc->path.size;
	}
	vec_push(&doc->open, field);
}

void field_object(struct document *doc, const char *key)
{
	open_field(doc, key, false);
}

void field_list(struct document *doc, const char *key)
{
	open_field(doc, key, true);
}

static void add_column(struct document *doc, struct text_column column)
{
	intern_add(&doc->paths, column.path, strlen(column.path));
	for (const char *dot = column.path; (dot = strchr(dot, '.')); dot++)
		intern_add(&doc->parents, column.path, (size_t)(dot - column.path));
	vec_push(&doc->columns, column);
	assert(doc->paths.entries.count == doc->columns.count);
	table_add_column(&doc->table,
			 (struct column){column.title, column.format ? ALIGN_RIGHT : ALIGN_LEFT,
					 column.min_width, column.may_wrap});
}

/* CSV needs no widths, so each line is printed as soon as it is whole. */
static void print_csv_line(struct document *doc)
{
	table_print(&doc->table, doc->out);
	doc->table.no_header = true;
	doc->table.cells.count = 0;
	arena_free(&doc->cell_texts);
}

void field_rows(struct document *doc, const char *key, const char *csv,
		const struct text_column *columns)
{
	assert(!doc->rows_depth);
	field_list(doc, key);
	if (doc->out->format == FORMAT_CSV && csv) {
		for (char *rest = arena_strdup(&doc->table.arena, csv); rest;) {
			char *path = strsep(&rest, ","), *title = strsep(&path, "=");
			add_column(doc, (struct text_column){.path = path ? path : title,
							     .title = title});
		}
		print_csv_line(doc);
	} else if (doc->out->format != FORMAT_CSV && document_is_table(doc)) {
		for (; columns && columns->path; columns++)
			if (!columns->hidden)
				add_column(doc, *columns);
	}
	doc->rows_depth = doc->columns.count ? doc->open.count : 0;
}

static void end_rows(struct document *doc)
{
	table_print(&doc->table, doc->out);
	table_free(&doc->table);
	arena_free(&doc->cell_texts);
	intern_free(&doc->paths);
	intern_free(&doc->parents);
	vec_free(&doc->columns);
	doc->table.no_header = false;
	doc->rows_depth = 0;
}

void field_end(struct document *doc)
{
	struct open_field field = *innermost(doc);
	doc->open.count--;
	if (!document_is_table(doc)) {
		(field.is_list ? json_close_array : json_close_object)(&doc->json);
		output_spill(doc->out);
	} else if (field.column != NO_INDEX) {
		doc->column = field.column;
		fill_cell(doc, buffer_text(&doc->joined), true);
	} else if (doc->open.count + 1 == doc->rows_depth) {
		end_rows(doc);
	} else if (doc->rows_depth && doc->open.count == doc->rows_depth &&
		   doc->out->format == FORMAT_CSV) {
		print_csv_line(doc);
	}
}

struct document *document_open(struct output *out)
{
	struct document *doc = xmalloc(sizeof *doc);
	*doc = (struct document){.out = out, .json = {.text = &out->text}, .column = NO_INDEX};
	field_object(doc, NULL);
	return doc;
}

void document_close(struct document *doc)
{
	if (!doc)
		return;
	while (doc->open.count)
		field_end(doc);
	vec_free(&doc->open);
	buffer_free(&doc->path);
	buffer_free(&doc->joined);
	free(doc);
}

void field_absent(struct document *doc, const char *key)
{
	if (document_is_table(doc))
		pick(doc, key);
	else
		json_null(&doc->json, key);
}

void field_name(struct document *doc, const char *key, const char *text)
{
	if (!document_is_table(doc)) {
		json_string(&doc->json, key, text);
	} else if (pick(doc, key) && text) {
		size_t beside = doc->columns.items[doc->column].beside;
		size_t room = beside ? output_room(doc->out, beside, NARROWEST_FOLDED) : SIZE_MAX;
		fill_cell(doc, fold_templates(&doc->cell_texts, text, room), true);
	}
}

void field_names(struct document *doc, const char *key, const char *const *texts, size_t count)
{
	field_list(doc, key);
	for (size_t i = 0; i < count; i++)
		field_name(doc, NULL, texts[i]);
	field_end(doc);
}

static void field_figure(struct document *doc, const char *key, const char *format, double value)
{
	if (!document_is_table(doc)) {
		json_number(&doc->json, key, value);
	} else if (pick(doc, key) && isfinite(value)) {
		const char *chosen = doc->columns.items[doc->column].format;
		fill_cell(doc, figure_text(&doc->cell_texts, chosen ? chosen : format, value),
			  false);
	}
}

void field_number(struct document *doc, const char *key, double value)
{
	field_figure(doc, key, "%.6f", value);
}

void field_whole(struct document *doc, const char *key, double value)
{
	field_figure(doc, key, "%.0f", value);
}

void field_count(struct document *doc, const char *key, uint64_t value)
{
	if (!document_is_table(doc))
		json_count(&doc->json, key, value);
	else if (pick(doc, key))
		fill_cell(doc, arena_printf(&doc->cell_texts, "%" PRIu64, value), false);
}

void field_known(struct document *doc, const char *key, uint64_t value)
{
	if (value)
		field_count(doc, key, value);
	else
		field_absent(doc, key);
}

void field_bool(struct document *doc, const char *key, bool value)
{
	if (document_is_table(doc))
		field_name(doc, key, value ? "true" : "false");
	else
		json_bool(&doc->json, key, value);
}

void field_address(struct document *doc, const char *key, uint64_t address)
{
	char text[sizeof "0x0123456789abcdef"];
	snprintf(text, sizeof text, "0x%" PRIx64, address);
	field_name(doc, key, text);
}

void field_id(struct document *doc, const char *key, uint64_t id)
{
	char text[sizeof "0123456789abcdef"];
	snprintf(text, sizeof text, "%016" PRIx64, id);
	field_name(doc, key, text);
}

void field_style(struct document *doc, enum style style)
{
	if (doc->rows_depth && doc->column != NO_INDEX)
		cell_of(doc, doc->column)->style = style;
}
