/* The text of --help, made from the verbs' tables. */
#include "tools/cmd/help.h"

#include <string.h>

#include "tools/cmd/commands.h"

enum { HELP_WIDTH = 80, HELP_COLUMN = 26 };

/* `term`, then `text` as a paragraph in the column beside it. */
static void print_entry(struct output *out, const char *term, size_t column, const char *text)
{
	AUTO_FREE char *indent = xasprintf("%*s", (int)column, "");
	size_t length = strlen(term);
	bool shares_line = length + 2 <= column;
	if (!shares_line)
		output_printf(out, "%s\n", term);
	size_t start = out->text.size;
	output_paragraph(out, indent, "%s", text);
	if (shares_line && out->text.size - start > length)
		memcpy(out->text.data + start, term, length);
}

static void print_flag(struct output *out, const struct flag *flag, char letter)
{
	CLEANUP(buffer_free) struct buffer term = {0};
	if (letter)
		buffer_printf(&term, "  -%c, --%s", letter, flag->name);
	else
		buffer_printf(&term, "      --%s", flag->name);
	if (flag->alias)
		buffer_printf(&term, ", --%s", flag->alias);
	if (flag->value)
		buffer_printf(&term, " %s", flag->value);
	print_entry(out, buffer_text(&term), HELP_COLUMN, flag->help);
}

static void print_lines(struct output *out, const char *prefix, const char *text, bool fold)
{
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy; rest && *rest;) {
		const char *line = strsep(&rest, "\n");
		if (fold)
			output_paragraph(out, prefix, "%s", line);
		else
			output_printf(out, "%s%s\n", prefix, line);
	}
}

void help_overview(struct output *out)
{
	out->width = HELP_WIDTH;
	output_printf(out, "usage: hsdb COMMAND [OPTION...] [OPERAND...]\n\n");
	output_paragraph(
		out, "",
		"hsdb keeps the hot code paths of `perf record -b` recordings in a database, "
		"and compares them across releases.");
	output_styled(out, STYLE_HEADING, "\nCommands:\n");
	const struct command *command;
	for (size_t i = 0; (command = command_at(i)); i++) {
		AUTO_FREE char *term = xasprintf("  %s", command->name);
		print_entry(out, term, 11, command->summary);
	}
	output_styled(out, STYLE_HEADING, "\nExample:\n");
	output_printf(out, "  hsdb record --tag v1 -- ./old/program\n"
			   "  hsdb record --tag v2 -- ./new/program\n"
			   "  hsdb diff v1 v2 --stream\n\n"
			   "`hsdb COMMAND --help` lists a command's options. "
			   "`hsdb --version` prints the\nversion.\n");
}

void help_command(const struct command *command, struct output *out)
{
	out->width = HELP_WIDTH;
	output_printf(out, "usage: hsdb %s [OPTION...] %s", command->name,
		      command->operands ? command->operands : "");
	output_end_line(out);
	output_printf(out, "\n");
	print_lines(out, "", command->description, true);
	output_styled(out, STYLE_HEADING, "\nExample:\n");
	print_lines(out, "  ", command->example, false);
	output_styled(out, STYLE_HEADING, "\nOptions:");
	const struct flag *tables[MOST_FLAG_TABLES];
	command_tables(command, tables);
	for (const struct flag *const *table = tables; *table; table++) {
		output_printf(out, "\n");
		for (const struct flag *flag = *table; flag->name; flag++)
			if (!flag_is_hidden(tables, flag))
				print_flag(out, flag, flag_letter(tables, flag));
	}
}
