/* Finds lines in the source text that a run keeps. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "model/code.h"

/* An index of the files that were asked for. Starts zeroed. Free it before their run. */
struct source_text {
	struct map by_file;
	VEC(const char **) line_starts;
	struct arena arena;
};

/* A copy without the white space at its ends, and with spaces for tabs. */
const char *source_text_tidy(struct arena *arena, const char *line, size_t length);

/* The frame's line, tidied, or NULL. */
const char *source_text_line(struct source_text *index, const struct module *module,
			     const struct frame *frame);

void source_text_free(struct source_text *index);
