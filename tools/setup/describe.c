/*
 * Makes the man page or a completion script at build time, so that none can go stale.
 *
 * usage: describe man|bash|zsh TEMPLATE
 *
 * It prints the template, with the verbs and their flags in place of the line that has @TABLES@,
 * and the version in place of @VERSION@.
 */
#include "tools/setup/describe.h"

#include <err.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { LARGEST_TEMPLATE = 1 << 20 };

void verb_flags(const struct command *command, verb_flag_vec *flags)
{
	const struct flag *tables[MOST_FLAG_TABLES];
	command_tables(command, tables);
	for (const struct flag *const *table = tables; *table; table++)
		for (const struct flag *flag = *table; flag->name; flag++)
			if (!flag_is_hidden(tables, flag))
				vec_push(flags, (struct verb_flag){flag, *table,
								   flag_letter(tables, flag)});
}

static void fill_in(char *template, void (*describe)(struct buffer *), struct buffer *out)
{
	static const char version_mark[] = "@VERSION@";
	while (template && *template) {
		const char *line = strsep(&template, "\n"), *mark = strstr(line, version_mark);
		if (strstr(line, "@TABLES@"))
			describe(out);
		else if (mark)
			buffer_printf(out, "%.*s%s%s\n", (int)(mark - line), line, HSDB_VERSION,
				      mark + strlen(version_mark));
		else
			buffer_printf(out, "%s\n", line);
	}
}

int main(int argc, char **argv)
{
	const char *kind = argc == 3 ? argv[1] : NULL;
	void (*describe)(struct buffer *) = text_equal(kind, "man")    ? describe_for_man
					    : text_equal(kind, "bash") ? describe_for_bash
					    : text_equal(kind, "zsh")  ? describe_for_zsh
								       : NULL;
	if (!describe)
		errx(EXIT_ERROR, "usage: describe man|bash|zsh TEMPLATE");
	CLEANUP(buffer_free) struct buffer template = {0};
	CLEANUP(buffer_free) struct buffer out = {0};
	if (!file_read(argv[2], LARGEST_TEMPLATE, &template))
		err(EXIT_ERROR, "%s", argv[2]);
	AUTO_FREE char *text = buffer_steal(&template);
	fill_in(text, describe, &out);
	if (!write_fully(STDOUT_FILENO, out.data, out.size))
		err(EXIT_ERROR, "standard output");
	return 0;
}
