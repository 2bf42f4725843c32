/* How an instruction's place is named, from whatever is known of it. */
#pragma once

#include "base/map.h"
#include "query/view/view.h"

struct site {
	const struct module *module;
	const struct function *function; /* or NULL */
	const struct frame *frame;	 /* the innermost, or NULL */
	uint64_t address;
};

struct site site_at(const struct run *run, struct location at);
struct site site_of_start(const struct view_block *block);
struct site site_of_end(const struct view_block *block);

/* A path's sites in the order of reports: newest first, two per range. */
struct site site_of_path(const struct view *view, const struct view_path *path, size_t index);
const struct view_block *path_block_of_site(const struct view *view, const struct view_path *path,
					    size_t index);

/* The innermost function's display name, or NULL. */
const char *site_function(const struct site *site);

/* "div.c:42", else "main+186", else "rand@plt", else "libfoo.so+0x1a2b". */
const char *site_position(struct arena *arena, const struct site *site);
/* "main div.c:42", else the same as site_position(). */
const char *site_label(struct arena *arena, const struct site *site);
/* The same, but without the function if it is that of `first`. */
const char *site_label_after(struct arena *arena, const struct site *site,
			     const struct site *first);

/* The lines of a run that were edited. Starts zeroed. A NULL pointer to it means that none was. */
struct edit_marks {
	struct map lines;
};

void edit_marks_add(struct edit_marks *marks, const struct module *module, const char *file,
		    uint32_t line);
void edit_marks_add_all(struct edit_marks *marks, const struct edit_marks *more);
void edit_marks_free(struct edit_marks *marks);

bool frame_is_edited(const struct module *module, const struct frame *frame,
		     const struct edit_marks *marks);
/* Whether the line of any frame of the site was edited. */
bool site_is_edited(const struct site *site, const struct edit_marks *marks);

/* A path's site_label()s for one cell of CSV: with ";" between them, and "*" after edited ones. */
const char *path_labels(struct arena *arena, const struct view *view, const struct view_path *path,
			const struct edit_marks *marks);

/* The labels of its first and its last site, with an arrow between them. */
const char *path_ends_label(struct arena *arena, const struct view *view,
			    const struct view_path *path);
