/* Small jobs on strings. None depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* strcmp and equality, with NULL before every string. */
int text_compare(const char *left, const char *right);
bool text_equal(const char *left, const char *right);

/* 3 if the bytes start with UTF-8's byte order mark, else 0. */
size_t byte_order_mark_size(const char *text, size_t size);

/*
 * For the lists that users supply, however an editor has saved them: cuts off and returns the next
 * line that is not empty, less any byte order mark; or NULL.
 */
char *take_line(char **rest);

/* What follows the last slash. */
const char *path_base_name(const char *path);

/* Parse the whole of `text` as a decimal number, or return false. Neither takes a sign. */
[[nodiscard]] bool text_to_u64(const char *text, uint64_t *ret);
[[nodiscard]] bool text_to_double(const char *text, double *ret);

/*
 * The length of the character at the start of `text`, which is not empty, and its code point in
 * `*ret`. A byte that starts no valid UTF-8 sequence has length 1 and gives U+FFFD.
 */
size_t utf8_decode(const char *text, size_t size, uint32_t *ret);

/*
 * Appends text that came from a file, made safe for a terminal: control characters, direction
 * overrides and invalid UTF-8 become \xNN.
 */
void buffer_add_printable(struct buffer *buffer, const char *text);

/*
 * `word` as one word of a command that is suggested: itself, or a quoted copy. That is printable,
 * so it is still right once printed: a newline becomes $'\012'.
 */
const char *shell_word(struct arena *arena, const char *word);

/* The terminal columns that valid UTF-8 takes. */
size_t text_width(const char *text);

/* Finds what a mistyped word was meant to be. Set `typed`, zero the rest, and offer candidates. */
struct suggestion {
	const char *typed;
	const char *best; /* borrowed from the candidates; NULL while none is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
