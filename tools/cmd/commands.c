/* The list of verbs, and the flags that all of them take. */
#include "tools/cmd/commands.h"

#include "base/text.h"

const struct flag global_flags[] = {
	{.name = "db", .value = "DIR", .help = "the database (default: $HSDB_DB, else .hsdb)"},
	{.name = "color",
	 .value = "auto|always|never",
	 .help = "colour text (default: on a terminal, unless NO_COLOR is set)"},
	{.name = "no-pager", .help = "do not send long output through $PAGER"},
	{.name = "help", .letter = 'h', .help = "print this help"},
	{0},
};

const struct flag format_flags[] = {
	{.name = "format",
	 .value = "text|json|csv",
	 .help = "the form of the output (default: text)"},
	{0},
};

const struct command *command_at(size_t index)
{
	static const struct command *const commands[] = {
		&record_command, &ingest_command, &measure_command, &list_command, &explain_command,
		&report_command, &diff_command,	  &history_command, &show_command, &check_command,
		&bisect_command, &html_command,	  &export_command,  &rm_command,   &rename_command,
		&merge_command,	 &verify_command, &compact_command,
	};
	return index < ARRAY_COUNT(commands) ? commands[index] : NULL;
}

struct error *command_find(const char *name, const struct command **ret)
{
	struct suggestion suggestion = {.typed = name};
	for (size_t i = 0; (*ret = command_at(i)); i++) {
		if (text_equal((*ret)->name, name))
			return NULL;
		suggestion_offer(&suggestion, (*ret)->name);
	}
	if (suggestion.best)
		return error_new("%s: no such command; did you mean `hsdb %s`?", name,
				 suggestion.best);
	return error_new("%s: no such command; see `hsdb --help`", name);
}

void command_tables(const struct command *command, const struct flag *tables[MOST_FLAG_TABLES])
{
	size_t count = 0;
	for (; count < ARRAY_COUNT(command->flags) && command->flags[count]; count++)
		tables[count] = command->flags[count];
	tables[count] = global_flags;
	tables[count + 1] = NULL;
}

bool flag_is_hidden(const struct flag *const *tables, const struct flag *flag)
{
	for (; *tables; tables++)
		for (const struct flag *other = *tables; other->name; other++)
			if (text_equal(other->name, flag->name))
				return other != flag;
	return false;
}

char flag_letter(const struct flag *const *tables, const struct flag *flag)
{
	for (; *tables; tables++)
		for (const struct flag *other = *tables; other->name; other++)
			if (other->letter == flag->letter && other != flag)
				return '\0';
			else if (other == flag)
				return flag->letter;
	return '\0';
}
