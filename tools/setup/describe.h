/* Writes the parts of the man page and of the completions that come from the verbs' tables. */
#pragma once

#include "base/vec.h"
#include "tools/cmd/commands.h"

/* A flag as one verb has it. */
struct verb_flag {
	const struct flag *flag;
	const struct flag *table;
	char letter; /* or 0 */
};

typedef VEC(struct verb_flag) verb_flag_vec;

/* Appends the flags that a verb takes, the global ones last. */
void verb_flags(const struct command *command, verb_flag_vec *flags);

void describe_for_man(struct buffer *out);
void describe_for_bash(struct buffer *out);
void describe_for_zsh(struct buffer *out);
