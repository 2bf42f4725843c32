/* The words of source text, and the names that its lines declare, in any language. */
#pragma once

#include "base/intern.h"
#include "model/symbol.h"
#include "query/findings/sums.h"
#include "query/pair/source_map.h"

/* Takes an identifier, a number or one other byte from the start of `*code`. Empty at its end. */
struct substring next_token(const char **code);
bool token_is_word(struct substring token);

/* Starts zeroed. A word is its index in `texts`. */
struct words {
	struct intern texts;
	VEC(struct word_facts) facts;
	VEC(struct file_outline) files;
	struct map file_index;
	struct sums_table passages;
	struct arena arena;
};

/* Reads a file, unless that is done. `counts` is false for a file's second version. */
void words_read_file(struct words *words, struct compared_file *file, bool counts);
void words_free(struct words *words);

/* The lines from `first` to `last`, or to the end of the file. */
struct passage {
	struct compared_file *file; /* or NULL */
	uint32_t first, last;
};

/* The words of a passage, as keys with the value 1. They last as long as `words`. */
const struct sums *words_in(struct words *words, struct passage passage);

bool words_has(struct words *words, struct passage passage, struct substring word);

/*
 * Raises the weights of the words by which other code would depend on a line of a file that was
 * read: what it declares, and what is declared with that; or else its function, and the rare words
 * in it. They are at most 1.
 */
void words_weigh_dependents(struct words *words, struct compared_file *file, uint32_t line,
			    struct sums *weights);
