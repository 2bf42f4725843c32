/* Judges a source file without a checksum by whether functions stand where DWARF says they do. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* A function whose definition starts on `line`. */
struct landmark {
	uint32_t line;
	const char *display;
};

enum source_fit {
	FIT_UNRELATED,	   /* the names are nowhere in the text */
	FIT_OTHER_VERSION, /* a name is in it, but not on its line */
	FIT_UNTESTED,	   /* nothing speaks for it or against it */
	FIT_CONFIRMED,
};

/* `text` is terminated. The landmarks are in the order of their lines. */
enum source_fit source_fit(const char *text, size_t size, const struct landmark *landmarks,
			   size_t count, uint32_t highest_line);
