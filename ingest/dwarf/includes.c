/* Looks at the starts of lines alone. Conditions are not followed, so it may name too much. */
#include "ingest/dwarf/includes.h"

#include <dirent.h>
#include <string.h>

#include "base/text.h"
#include "model/symbol.h"

static const char *after_blanks(const char *at)
{
	return at + strspn(at, " \t");
}

/* `#include "name"`, `#include <name>`, or Fortran's `include 'name'`. */
static void add_include(const char *at, struct arena *arena, include_vec *includes)
{
	at = after_blanks(at + (*at == '#'));
	if (strncasecmp(at, "include", strlen("include")) != 0)
		return;
	at = after_blanks(at + strlen("include"));
	size_t length = *at && strchr("\"'<", *at) ? strcspn(at + 1, "\"'>\n") : 0;
	if (length && at[1] != '/')
		vec_push(includes,
			 (struct include){arena_strndup(arena, at + 1, length),
					  *at == '<' ? INCLUDE_BRACKETS : INCLUDE_QUOTED});
}

/* `pub(crate) mod name;` in a/b.rs is a/b/name.rs, but a/name.rs if b.rs is a crate's root or
 * mod.rs. */
static void add_rust_module(const char *at, const char *file_name, struct arena *arena,
			    include_vec *includes)
{
	if (text_starts_with(at, "pub"))
		at = after_blanks(at + strcspn(at, " \n"));
	if (!text_starts_with(at, "mod "))
		return;
	at = after_blanks(at + strlen("mod"));
	int length = (int)identifier_length(at), stem = (int)(strlen(file_name) - strlen(".rs"));
	if (!length || at[length] != ';')
		return;
	const char *folders[] = {arena_printf(arena, "%.*s/", stem, file_name), ""};
	const char *endings[] = {".rs", "/mod.rs"};
	for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
		for (size_t k = 0; k < ARRAY_COUNT(endings); k++)
			vec_push(includes,
				 (struct include){arena_printf(arena, "%s%.*s%s", folders[i],
							       length, at, endings[k]),
						  INCLUDE_BESIDE});
}

static int is_go_source(const struct dirent *entry)
{
	return text_ends_with(entry->d_name, ".go") && !text_ends_with(entry->d_name, "_test.go");
}

static void add_go_package(const char *path, struct arena *arena, include_vec *includes)
{
	AUTO_FREE char *folder = xasprintf("%.*s.", (int)(path_base_name(path) - path), path);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_go_source, alphasort);
	for (int i = 0; i < count; i++) {
		vec_push(includes,
			 (struct include){arena_strdup(arena, entries[i]->d_name), INCLUDE_BESIDE});
		free(entries[i]);
	}
}

include_vec includes_of(const char *path, const char *text, struct arena *arena)
{
	include_vec includes = {0};
	if (text_ends_with(path, ".go")) {
		add_go_package(path, arena, &includes);
		return includes;
	}
	bool is_rust = text_ends_with(path, ".rs");
	for (const char *line = text; *line; line += strspn(line, "\n")) {
		if (is_rust)
			add_rust_module(after_blanks(line), path_base_name(path), arena, &includes);
		else
			add_include(after_blanks(line), arena, &includes);
		line += strcspn(line, "\n");
	}
	return includes;
}
