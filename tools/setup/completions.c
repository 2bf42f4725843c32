/* The verbs and their flags, as shell code for the two completion scripts. */
#include <string.h>

#include "base/text.h"
#include "tools/setup/describe.h"

/* What to offer for a value of this form: "files", "dirs", "tags", "words A B C" or "none". */
static char *offer_for_value(const char *value)
{
	if (!strchr(value, '|'))
		return xstrdup(text_equal(value, "FILE")  ? "files"
			       : text_equal(value, "DIR") ? "dirs"
			       : text_equal(value, "TAG") ? "tags"
							  : "none");
	CLEANUP(buffer_free) struct buffer offer = {0};
	AUTO_FREE char *copy = xstrdup(value);
	buffer_add_text(&offer, "words");
	/* Of "wdiff:W1,W2" and "srcline,..." only the start is literal. */
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, "|");
		size_t length = strcspn(word, ":,");
		buffer_printf(&offer, " %.*s", (int)(length + (word[length] == ':')), word);
	}
	return buffer_steal(&offer);
}

static bool takes_flag(const verb_flag_vec *flags, const char *name)
{
	for (size_t i = 0; i < flags->count; i++)
		if (text_equal(flags->items[i].flag->name, name))
			return true;
	return false;
}

/* As above, or "command", or "runs" for both tags and files. */
static const char *offer_for_operands(const struct command *command, const verb_flag_vec *flags)
{
	bool tags = false, files = false, is_value = false;
	AUTO_FREE char *copy = xstrdup(command->operands ? command->operands : "");
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, " []{}|.");
		if (!*word)
			continue;
		bool is_operand = !is_value && *word != '-';
		is_value = text_starts_with(word, "--") && word[2];
		/* Revisions are git's to complete, and a program of the tree follows them. */
		if (is_operand && (text_equal(word, "REV") || text_equal(word, "GOOD")))
			return "files";
		if (is_operand && text_equal(word, "COMMAND"))
			return "command";
		if (is_operand && text_equal(word, "DIR"))
			return "dirs";
		if (is_operand && text_equal(word, "FILE"))
			files = true;
		else if (is_operand && !text_equal(word, "ID"))
			tags = true;
	}
	/* A query that can be told how to read a recording takes one in place of a tag. */
	if (tags)
		return files || takes_flag(flags, "binary") ? "runs" : "tags";
	return files ? "files" : "none";
}

static void add_bash_flag(struct buffer *out, const struct flag *flag, char letter)
{
	AUTO_FREE char *offer = flag->value ? offer_for_value(flag->value) : xstrdup("");
	buffer_printf(out, "\t\t\t[--%s]='%s'", flag->name, offer);
	if (flag->alias)
		buffer_printf(out, " [--%s]='%s'", flag->alias, offer);
	if (letter)
		buffer_printf(out, " [-%c]='%s'", letter, offer);
	buffer_add_char(out, '\n');
}

void describe_for_bash(struct buffer *out)
{
	const struct command *command;
	CLEANUP(buffer_free) struct buffer verbs = {0};
	for (size_t i = 0; (command = command_at(i)); i++) {
		AUTO_FREE verb_flag_vec flags = {0};
		verb_flags(command, &flags);
		buffer_printf(&verbs, " %s", command->name);
		buffer_printf(out, "\t%s)\n\t\toperands=%s\n\t\tflags=(\n", command->name,
			      offer_for_operands(command, &flags));
		vec_for_each(own, &flags)
			add_bash_flag(out, own->flag, own->letter);
		buffer_add_text(out, "\t\t)\n\t\t;;\n");
	}
	buffer_printf(out, "\t'')\n\t\toperands='words%s'\n\t\tflags=(\n\t\t\t[--version]=''\n",
		      buffer_text(&verbs));
	for (const struct flag *flag = global_flags; flag->name; flag++)
		add_bash_flag(out, flag, flag->letter);
	buffer_add_text(out, "\t\t)\n\t\t;;\n");
}

/* Adds text inside single quotes, with a backslash before each of `specials`. */
static void add_quoted(struct buffer *out, const char *text, const char *specials)
{
	for (; *text; text++) {
		if (*text == '\'')
			buffer_add_text(out, "'\\''");
		else
			buffer_printf(out, "%s%c", strchr(specials, *text) ? "\\" : "", *text);
	}
}

/* A specification for _arguments. `joint` tells it how a value may follow the name. */
static void add_zsh_form(struct buffer *out, const struct flag *flag, const char *dashes,
			 const char *name, const char *joint)
{
	buffer_printf(out, "\t\t\t'*%s%s%s[", dashes, name, flag->value ? joint : "");
	add_quoted(out, flag->help, "[]\\");
	buffer_add_char(out, ']');
	if (flag->value) {
		AUTO_FREE char *offer = offer_for_value(flag->value);
		buffer_add_char(out, ':');
		add_quoted(out, flag->value, ":\\");
		buffer_add_text(out, ": _hsdb_offer ");
		add_quoted(out, offer, ":");
	}
	buffer_add_text(out, "'\n");
}

static void add_zsh_flag(struct buffer *out, const struct flag *flag, char letter)
{
	add_zsh_form(out, flag, "--", flag->name, "=");
	if (flag->alias)
		add_zsh_form(out, flag, "--", flag->alias, "=");
	if (letter)
		add_zsh_form(out, flag, "-", (const char[]){letter, '\0'}, "+");
}

void describe_for_zsh(struct buffer *out)
{
	const struct command *command;
	CLEANUP(buffer_free) struct buffer verbs = {0};
	for (size_t i = 0; (command = command_at(i)); i++) {
		AUTO_FREE verb_flag_vec flags = {0};
		verb_flags(command, &flags);
		buffer_printf(&verbs, "\t\t\t'%s:", command->name);
		add_quoted(&verbs, command->summary, "\\");
		buffer_add_text(&verbs, "'\n");
		buffer_printf(out, "\t%s)\n\t\toperands=%s\n\t\tflags=(\n", command->name,
			      offer_for_operands(command, &flags));
		vec_for_each(own, &flags)
			add_zsh_flag(out, own->flag, own->letter);
		buffer_add_text(out, "\t\t)\n\t\t;;\n");
	}
	buffer_printf(out, "\t'')\n\t\tverbs=(\n%s\t\t)\n\t\tflags=(\n", buffer_text(&verbs));
	buffer_add_text(out, "\t\t\t'--version[print the version]'\n");
	for (const struct flag *flag = global_flags; flag->name; flag++)
		add_zsh_flag(out, flag, flag->letter);
	buffer_add_text(out, "\t\t)\n\t\t;;\n");
}
