/* The verbs and their flags, in roff. */
#include <string.h>

#include "tools/setup/describe.h"

/* Adds text in which nothing is markup, and whose dashes and quotes can be pasted into a shell. */
static void add_escaped(struct buffer *out, const char *text)
{
	if (*text == '.')
		buffer_add_text(out, "\\&");
	for (; *text; text++) {
		const char *escape = *text == '\\'   ? "\\e"
				     : *text == '-'  ? "\\-"
				     : *text == '\'' ? "\\(aq"
				     : *text == '`'  ? "\\(ga"
				     : *text == '"'  ? "\\(dq"
				     : *text == '~'  ? "\\(ti"
						     : NULL;
		if (escape)
			buffer_add_text(out, escape);
		else
			buffer_add_char(out, *text);
	}
}

static void add_in_font(struct buffer *out, char font, const char *dashes, const char *text)
{
	buffer_printf(out, "\\f%c", font);
	add_escaped(out, dashes);
	add_escaped(out, text);
	buffer_add_text(out, "\\fR");
}

/* Each line of `text` that is not empty, with `request` between them. */
static void add_lines(struct buffer *out, const char *request, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	const char *before = "";
	for (char *rest = copy; rest;) {
		const char *line = strsep(&rest, "\n");
		if (!*line)
			continue;
		buffer_add_text(out, before);
		before = request;
		add_escaped(out, line);
		buffer_add_char(out, '\n');
	}
}

static void add_flag(struct buffer *out, const struct flag *flag, char letter)
{
	buffer_add_text(out, ".TP\n");
	if (letter)
		buffer_printf(out, "\\fB\\-%c\\fR, ", letter);
	add_in_font(out, 'B', "--", flag->name);
	if (flag->alias) {
		buffer_add_text(out, ", ");
		add_in_font(out, 'B', "--", flag->alias);
	}
	if (flag->value) {
		buffer_add_char(out, ' ');
		add_in_font(out, 'I', "", flag->value);
	}
	buffer_add_char(out, '\n');
	add_lines(out, "", flag->help);
}

/* The first verb that takes a flag, under which it is explained. */
static const struct command *first_verb_with(const struct flag *flag)
{
	const struct command *command;
	for (size_t i = 0; (command = command_at(i)); i++) {
		AUTO_FREE verb_flag_vec flags = {0};
		verb_flags(command, &flags);
		vec_for_each(other, &flags)
			if (other->flag == flag)
				return command;
	}
	return NULL;
}

static void add_flags(struct buffer *out, const struct command *command)
{
	AUTO_FREE verb_flag_vec flags = {0};
	verb_flags(command, &flags);
	vec_for_each(own, &flags)
		if (own->table != global_flags && first_verb_with(own->flag) == command)
			add_flag(out, own->flag, own->letter);

	const struct command *listing = NULL;
	vec_for_each(shared, &flags) {
		const struct command *first = first_verb_with(shared->flag);
		if (shared->table == global_flags || first == command)
			continue;
		if (first == listing)
			buffer_add_text(out, ", ");
		else
			buffer_printf(out, "%s.PP\nAs for \\fB%s\\fR: ", listing ? ".\n" : "",
				      first->name);
		add_in_font(out, 'B', "--", shared->flag->name);
		listing = first;
	}
	buffer_add_text(out, listing ? ".\n" : "");
}

static void add_command(struct buffer *out, const struct command *command)
{
	buffer_printf(out, ".SS \"hsdb %s [OPTION...]%s", command->name,
		      command->operands ? " " : "");
	add_escaped(out, command->operands ? command->operands : "");
	buffer_add_text(out, "\"\n");
	add_lines(out, ".PP\n", command->description);
	buffer_add_text(out, ".PP\n.RS 2\n.nf\n");
	add_lines(out, "", command->example);
	buffer_add_text(out, ".fi\n.RE\n");
	add_flags(out, command);
}

void describe_for_man(struct buffer *out)
{
	buffer_add_text(out, ".SH OPTIONS\nEvery command takes these.\n");
	for (const struct flag *flag = global_flags; flag->name; flag++)
		add_flag(out, flag, flag->letter);

	const struct command *command;
	buffer_add_text(out, ".SH COMMANDS\n.PD 0\n");
	for (size_t i = 0; (command = command_at(i)); i++) {
		buffer_printf(out, ".TP 10\n.B %s\n", command->name);
		add_lines(out, "", command->summary);
	}
	buffer_add_text(out, ".PD\n");
	for (size_t i = 0; (command = command_at(i)); i++)
		add_command(out, command);
}
