/* Seeks a source file where it was compiled and under --source, and proves it to be the right one.
 */
#pragma once

#include "base/buffer.h"
#include "ingest/dwarf/sources.h"
#include "model/source_check.h"

struct wanted_file {
	struct source_evidence evidence; /* with the path that DWARF has */
	const char *plain_path;		 /* starts with a slash, and has no ".." */
	const uint8_t *md5;		 /* or NULL */
	bool contested; /* units disagree on its MD5, so that no text is right for all */
	/* Set by the search: */
	const char *found_at;
	const char *refused_at; /* the first file that was met and cannot be used */
	int refusal;		/* the errno of that, or 0 if it is another version */
};

/* Set the first four, and zero the rest. */
struct source_finder {
	const struct source_search *search;
	int64_t built_at; /* nanoseconds since 1970 */
	/* Called just before a text is checked, since the MD5 and more evidence are costly to get.
	 */
	void (*complete_evidence)(void *context, const struct wanted_file *file);
	void *context;
	struct buffer text; /* of the file that was found last */
	VEC(struct source_root) roots;
	bool in_build_folder; /* a relative path has led to the right file */
	struct arena arena;
};

enum { SOURCE_LIMIT = 64 << 20 };

/*
 * Whether it is found. A file that is proved to be right under --source shows where the others
 * are, so ask for those first, with `proved_only`.
 */
bool source_find(struct source_finder *finder, struct wanted_file *file, bool proved_only);
void source_finder_free(struct source_finder *finder);
