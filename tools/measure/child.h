/* Runs a program to its end, away from the terminal, and then ends all that it started. */
#pragma once

#include "base/buffer.h"
#include "tools/record/relay.h"

/* An array of words that ends with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Appends such an array, without its NULL. */
void add_words(text_vec *all, const char *const *words);

/* While it is open, a signal that would end hsdb only makes child_run() fail. */
struct supervisor {
	struct relay relay;
	int signal; /* the one that came, or 0 */
};

enum child_output {
	OUTPUT_APART,	/* standard output goes to `output`, and standard error to `log` */
	OUTPUT_LOGGED,	/* both go to `log` */
	OUTPUT_DROPPED, /* only standard error is kept */
	OUTPUT_SHOWN,	/* both go to hsdb's standard error */
};

/* Set the first four, and zero the rest. */
struct child {
	const char *const *words; /* ends with NULL */
	const char *folder;	  /* to run in, or NULL */
	enum child_output keep;
	const char *input; /* all of its standard input, or NULL for none */

	int status; /* as from waitpid() */
	struct buffer output, log;
};

/* A program that fails is no error; an interruption is. */
[[nodiscard]] struct error *child_run(struct supervisor *supervisor, struct child *child);
void child_free(struct child *child);
