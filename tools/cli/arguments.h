/*
 * Parses a verb's command line by its tables of flags. Options may come before or after operands.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A table of flags ends with a zeroed entry. */
struct flag {
	const char *name;  /* without the dashes */
	char letter;	   /* or 0 */
	const char *value; /* what it takes, as in "DIR" or "text|json|csv"; NULL for nothing */
	const char *help;
	const char *alias; /* another long name, or NULL */
};

struct given_flag {
	const struct flag *flag;
	const char *value;
};

/* All strings are borrowed from argv. */
struct arguments {
	VEC(struct given_flag) flags; /* in the order given */
	VEC(const char *) operands;   /* followed by NULL, which is not counted */
	size_t after_dashes;	      /* how many of the operands came after "--" */
};

/* Those operands, followed by NULL. */
static inline const char *const *words_after_dashes(const struct arguments *arguments)
{
	return arguments->operands.items + arguments->operands.count - arguments->after_dashes;
}

/*
 * Parses `count` words into the zeroed `*ret`. `tables` ends with NULL, and an earlier table hides
 * a later one's flag or letter. All after "--" is operands, and with `operands_end_options` so is
 * all after the first operand.
 */
[[nodiscard]] struct error *arguments_parse(const char *verb, const struct flag *const *tables,
					    bool operands_end_options, char *const *words,
					    size_t count, struct arguments *ret);
void arguments_free(struct arguments *arguments);

bool flag_given(const struct arguments *arguments, const char *name);

/* The last value given, or NULL. */
const char *flag_value(const struct arguments *arguments, const char *name);

struct arena;

/* All the values given, in order, as an array in `arena`. */
const char *const *flag_values(const struct arguments *arguments, const char *name,
			       struct arena *arena, size_t *count);

/* All the values given, joined by commas in `arena`, or NULL. */
const char *flag_list(const struct arguments *arguments, const char *name, struct arena *arena);

/* These leave `*ret` alone if the flag was not given. */
[[nodiscard]] struct error *flag_count(const struct arguments *arguments, const char *name,
				       uint64_t low, uint64_t high, uint64_t *ret);
[[nodiscard]] struct error *flag_number(const struct arguments *arguments, const char *name,
					double low, double high, double *ret);
/* The position of the value among the words of the flag's own "a|b|c". */
[[nodiscard]] struct error *flag_choice(const struct arguments *arguments, const char *name,
					unsigned *ret);

/* Fails if more than one of `names`, which ends with NULL, was given. */
[[nodiscard]] struct error *flags_exclusive(const struct arguments *arguments,
					    const char *const *names);

/* Fails, saying `why` and to leave it out, if one of the flags was given. */
[[nodiscard]] struct error *refuse_flags(const struct arguments *arguments,
					 const struct flag *flags, const char *why);
