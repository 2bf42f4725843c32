/* Whether a text without a checksum is the source that a binary was compiled from. */
#pragma once

#include "base/vec.h"
#include "model/code.h"

/* A function whose definition starts on `line`. */
struct landmark {
	uint32_t line;
	bool is_guess; /* `line` is only that of its first instruction, so a miss proves nothing */
	const char *display;
};

/* What a binary says of one source file. Starts zeroed, and borrows all its texts. */
struct source_evidence {
	const char *path;
	VEC(struct landmark) landmarks; /* in any order */
	VEC(bool) has_code;		/* by line number; it may end before `highest_line` */
	uint32_t highest_line;
};

void source_evidence_add_line(struct source_evidence *evidence, uint32_t line);
void source_evidence_free(struct source_evidence *evidence);

typedef VEC(struct source_evidence) source_evidence_vec;

/* One for each file that the module's frames name, in the order of first sight. */
source_evidence_vec module_source_evidence(const struct module *module);
void source_evidence_vec_free(source_evidence_vec *all);

/* From FIT_UNTESTED on, the text may be used. */
enum source_fit {
	FIT_UNRELATED,	   /* the functions' names are nowhere in the text */
	FIT_OTHER_VERSION, /* functions or code are not on their lines */
	FIT_UNTESTED,	   /* nothing speaks for it or against it */
	FIT_CONFIRMED,
};

/* `text` is terminated. It reorders the landmarks. */
enum source_fit source_fit(struct source_evidence *evidence, const char *text, size_t size);
