/* The source files of a source index: stored ones, or those in a tree that the user names. */
#pragma once

#include "query/pair/module_pair.h"

struct compared_file {
	struct source_file file;
	/*
	 * Made on first use, where there is text: it with comments blanked, and where lines start.
	 */
	const char *code;
	const size_t *starts;
};

/* The source of one of the index's files, or NULL. */
struct compared_file *source_of(struct module_pair *pair, enum side side, uint32_t file);

/*
 * Takes from the tree `dir` each of the index's files that fits the code compiled from it, and
 * warns of those that do not. Returns how many were found, fitting or not.
 */
size_t sources_read_tree(struct module_pair *pair, enum side side, const char *dir,
			 struct warnings *warnings);

/* A line without its comments, and its length. The source must have text and that line. */
const char *source_code_line(struct module_pair *pair, struct compared_file *source,
			     uint32_t number, size_t *length);

/* A line as written, in `arena`, or NULL if there is no such text. `source` may be NULL. */
const char *source_line_text(struct module_pair *pair, struct compared_file *source,
			     uint32_t number, struct arena *arena);

static inline bool is_word_character(char character)
{
	unsigned char byte = (unsigned char)character;
	return byte == '_' || byte >= 0x80 || (byte >= '0' && byte <= '9') ||
	       ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* The word that names a function in its definition, in `arena`; NULL for operators and lambdas. */
const char *function_word(const struct source_function *function, struct arena *arena);
