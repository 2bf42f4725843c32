/* The objects that several verbs write. `marks` may be NULL. */
#pragma once

#include "query/pair/pairing.h"
#include "query/print/document.h"
#include "query/stats/verdict.h"
#include "query/view/site.h"

/* "file" and "path": a source file's base name and its whole path. Both are absent for NULL. */
void field_source_file(struct document *doc, const char *path);

/* For the columns of a table it has "position" and "label", as in site.h. */
void field_site(struct document *doc, const char *key, const struct site *site,
		const struct edit_marks *marks);

/* These two are absent for no members. */
void field_chain(struct document *doc, const char *key, const struct view *view,
		 const struct members *chains, const struct edit_marks *marks);
void field_block(struct document *doc, const char *key, const struct view *view,
		 const struct members *blocks, const struct edit_marks *marks);

/* The fields of a block alone, for an object that has more. */
void block_fields(struct document *doc, const struct view *view, const struct members *blocks,
		  const struct edit_marks *marks);

/* "edits" */
void field_edits(struct document *doc, const struct edited_line *edits, size_t count);

/* "scale" */
void field_scale(struct document *doc, const struct scaling *scaling);
