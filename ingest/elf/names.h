/* The forms of a function's name: the one that chain ids use, and the one that people read. */
#pragma once

#include "base/buffer.h"

/* Appends a symbol or linkage name less Rust's hashes. Compiler suffixes stay. */
void name_add_stable(struct buffer *buffer, const char *raw);

/* Appends the name demangled as perf shows it: C++ without parameters, Rust without hashes. */
void name_add_display(struct buffer *buffer, const char *raw);
