/* What the spelling of a symbol tells of its function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the byte can be in an identifier. Those outside ASCII can. */
static inline bool is_identifier_byte(char byte)
{
	char lower = (char)(byte | 0x20);
	return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
	       byte & 0x80;
}

size_t identifier_length(const char *text);

/* Whether it is "f.cold" or "f.cold.2". Go's "pkg.coldStart" is not. Accepts NULL. */
bool symbol_is_cold_part(const char *symbol);

/*
 * For code that is only entered by jumps from the rest of its function, the length of that
 * function's symbol; else 0. Such are cold parts, and clang's "f.__part.3" and "f.eh". Accepts
 * NULL.
 */
size_t symbol_owner_length(const char *symbol);

/* The length of a symbol less the suffixes of clones and pieces: "f" for "f.isra.0.cold". */
size_t symbol_function_length(const char *symbol);

/* A part of a text. It is not terminated. */
struct substring {
	const char *text;
	size_t size;
};

/*
 * The identifier at a function's definition: "c" for "a::b<x::y>::c<z>" and for "a/b.(*T).c[U]".
 * It is empty for operators, lambdas, closures and functions that the compiler adds.
 */
struct substring symbol_written_name(const char *display);
