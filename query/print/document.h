/*
 * The one writer of results. A verb names each of its fields once, in a tree of objects and lists.
 * JSON is that whole tree. CSV, Markdown and text are the tree's list of rows, through a table of
 * columns that each pick a field of the row:
 *
 *	CLEANUP(document_closep) struct document *doc = document_open(out);
 *	field_name(doc, "event", event);
 *	field_rows(doc, "runs", "tag,old_hits=old.hits", text_columns);
 *	for (...) {
 *		field_object(doc, NULL);
 *		field_name(doc, "tag", tag);
 *		...
 *		field_end(doc);
 *	}
 *	field_end(doc);
 *
 * A column picks by path: "hits", "old.hits", or "runs.2.hits" for an item of a list. It is absent
 * where the row has no such field. A list of plain values fills one cell, with spaces between them.
 */
#pragma once

#include <stdint.h>

#include "query/print/output.h"

/* A column of a table in text or Markdown. An array of them ends with a zeroed one. */
struct text_column {
	const char *path, *title;
	const char *format; /* of a figure, which is set flush right; takes one double */
	size_t min_width;   /* these two as in struct column */
	bool may_wrap;
	bool hidden;
	/* If not 0, templates in a name are folded to fit beside so many other characters. */
	size_t beside;
};

struct document;

/* Opens the outermost object. Closing the document ends all that is still open. */
struct document *document_open(struct output *out);
void document_close(struct document *doc);
DEFINE_CLEANUP(struct document *, document_close)

/* False for JSON. A field that only columns pick is written under this condition. */
bool document_is_table(const struct document *doc);

/* Whether a plain field of the open object would be printed: for one that is costly to compute. */
bool document_wants(struct document *doc, const char *key);

/* In all that follow, `key` is the field's name, or NULL for an item of a list. */

/* Each of these three lasts until its field_end(). */
void field_object(struct document *doc, const char *key);
void field_list(struct document *doc, const char *key);
/*
 * The list whose objects are the rows of a table. `csv` has the columns of CSV, each as "TITLE" or
 * "TITLE=PATH", with commas between them. A format whose columns are NULL prints nothing.
 */
void field_rows(struct document *doc, const char *key, const char *csv,
		const struct text_column *columns);
void field_end(struct document *doc);

/* Absent is null in JSON, empty in CSV and "-" in text. */
void field_absent(struct document *doc, const char *key);
/* Any text; it is quoted as each format needs. NULL is absent. */
void field_name(struct document *doc, const char *key, const char *text);
/* A list of them. */
void field_names(struct document *doc, const char *key, const char *const *texts, size_t count);
/* Six decimals. NAN and the infinities are absent. */
void field_number(struct document *doc, const char *key, double value);
/* The same, but CSV has no decimals. */
void field_whole(struct document *doc, const char *key, double value);
void field_count(struct document *doc, const char *key, uint64_t value);
/* The same, but 0 is absent. */
void field_known(struct document *doc, const char *key, uint64_t value);
void field_bool(struct document *doc, const char *key, bool value);
/* "0x..." */
void field_address(struct document *doc, const char *key, uint64_t address);
/* 16 hex digits. */
void field_id(struct document *doc, const char *key, uint64_t id);

/* Gives a style in text to the field that was written last. */
void field_style(struct document *doc, enum style style);
