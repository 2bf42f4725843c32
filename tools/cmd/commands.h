/* The list of verbs, and the flags that all of them take. */
#pragma once

#include "tools/cli/command.h"

enum { MOST_FLAG_TABLES = 8 };

/* --db, --color, --no-pager and --help. */
extern const struct flag global_flags[];

/* The verbs in the order of the help; NULL past the last. */
const struct command *command_at(size_t index);

/* The error suggests a verb. */
[[nodiscard]] struct error *command_find(const char *name, const struct command **ret);

/* Fills `tables` with the verb's tables, the global one, and NULL. */
void command_tables(const struct command *command, const struct flag *tables[MOST_FLAG_TABLES]);

/* Whether an earlier table hides this flag of `tables`. */
bool flag_is_hidden(const struct flag *const *tables, const struct flag *flag);

/* The flag's letter, or 0 if it has none or an earlier flag of `tables` has taken it. */
char flag_letter(const struct flag *const *tables, const struct flag *flag);
