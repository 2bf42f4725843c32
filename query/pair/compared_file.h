/* A source file of one of the two runs, and its lines as text. */
#pragma once

#include "query/pair/pairing.h"

enum text_form { TEXT_AS_WRITTEN, TEXT_WITHOUT_COMMENTS, TEXT_WITHOUT_LITERALS, TEXT_FORM_COUNT };

struct compared_file {
	const char *path;
	const struct source_file *source; /* stored, or from --before or --after; or NULL */
	const struct module *module;
	enum side side;
	uint32_t partner; /* among the files of the other run's module, or NO_INDEX */
	bool is_diffed;	  /* source_diff.h knows what became of its lines */
	/* Its start and its end among the lines of the diff. They are equal if it is unchanged. */
	uint32_t diff_start, diff_end;
	/* Made on first use. A line is terminated, and has the same offset in each form. */
	char *forms[TEXT_FORM_COUNT];
	size_t *line_offsets;
};

void compared_file_free(struct compared_file *file);

static inline bool compared_file_has_text(const struct compared_file *file)
{
	return file->source && file->source->text;
}

/* A line without its ending. NULL if `file` is NULL, has no text or has no such line. */
const char *compared_file_line(struct compared_file *file, uint32_t number, enum text_form form);

/* Whether two files are the same but for the white space within lines. */
bool source_lines_are_equal(const struct source_file *left, const struct source_file *right);
