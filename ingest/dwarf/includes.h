/*
 * The files that a source file draws on. DWARF leaves out those that hold only macros or constants.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct include {
	const char *name; /* a relative path. There may be no such file */
	enum {
		INCLUDE_BESIDE,	  /* it can only be in the folder of the file that names it */
		INCLUDE_QUOTED,	  /* or else in any folder that the compiler was given */
		INCLUDE_BRACKETS, /* in one of those, or more likely the system's */
	} kind;
};

typedef VEC(struct include) include_vec;

/*
 * For the terminated `text` of the file at `path`: what it includes, Rust's modules, or the other
 * files of a Go package. The caller frees the vector; the names are in `arena`.
 */
include_vec includes_of(const char *path, const char *text, struct arena *arena);
