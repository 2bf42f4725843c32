/* Finds source files, checks them against the debug information, and sets comments aside. */
#include "query/pair/sources.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"

enum {
	SOURCE_SIZE_LIMIT = 256 << 20,
	NAME_SLACK = 2, /* lines by which a name may follow the start of its definition */
};

struct compared_file *source_of(struct module_pair *pair, enum side side, uint32_t file)
{
	struct indexed_file *entry = &pair->indexes[side].files.items[file];
	if (!entry->source_sought) {
		entry->source_sought = true;
		const struct source_file *stored = module_source(pair->modules[side], entry->path);
		if (stored) {
			entry->source = ARENA_NEW(&pair->arena, struct compared_file, 1);
			entry->source->file = *stored;
		}
	}
	return entry->source;
}

static bool has_c_comments(const char *path)
{
	static const char *const others[] = {".f",   ".for", ".f77", ".f90", ".f95", ".f03",
					     ".f08", ".py",  ".pyx", ".adb", ".ads", ".pas",
					     ".ml",  ".hs",  ".nim", ".jl",  ".asm"};
	const char *extension = strrchr(path_base_name(path), '.');
	for (size_t i = 0; extension && i < ARRAY_COUNT(others); i++)
		if (strcasecmp(extension, others[i]) == 0)
			return false;
	return true;
}

/* The end of the literal at `at`. A unmatched quote is a Rust lifetime or a digit separator. */
static size_t skip_literal(const char *text, size_t size, size_t at)
{
	if (text[at] == '\'' && text[at + 1] != '\\' && (at + 2 >= size || text[at + 2] != '\''))
		return at + 1;
	char quote = text[at++];
	for (; at < size && text[at] != quote && text[at] != '\n'; at++)
		at += text[at] == '\\';
	return MIN(at + 1, size);
}

/* `text` is terminated. */
static void blank_comments(char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		if (text[at] == '"' || text[at] == '\'') {
			at = skip_literal(text, size, at);
		} else if (text[at] == '/' && (text[at + 1] == '/' || text[at + 1] == '*')) {
			const char *closer = text[at + 1] == '/' ? "\n" : "*/";
			const char *found =
				memmem(text + at + 2, size - at - 2, closer, strlen(closer));
			size_t end = found ? (size_t)(found - text) + strlen(closer) : size;
			for (; at < end; at++)
				text[at] = text[at] == '\n' ? '\n' : ' ';
		} else {
			at++;
		}
	}
}

static void prepare_text(struct compared_file *source, struct arena *arena)
{
	if (source->code)
		return;
	const struct source_file *file = &source->file;
	char *code = arena_strndup(arena, file->text, file->text_size);
	if (has_c_comments(file->path))
		blank_comments(code, file->text_size);
	size_t *starts = ARENA_NEW(arena, size_t, (size_t)file->line_count + 1);
	starts[0] = text_starts_with(code, "\xef\xbb\xbf") ? 3 : 0;
	for (uint32_t i = 0; i < file->line_count; i++) {
		const char *newline = memchr(code + starts[i], '\n', file->text_size - starts[i]);
		starts[i + 1] = newline ? (size_t)(newline - code) + 1 : file->text_size;
	}
	source->code = code;
	source->starts = starts;
}

const char *source_code_line(struct module_pair *pair, struct compared_file *source,
			     uint32_t number, size_t *length)
{
	prepare_text(source, &pair->arena);
	*length = source->starts[number] - source->starts[number - 1];
	return source->code + source->starts[number - 1];
}

const char *source_line_text(struct module_pair *pair, struct compared_file *source,
			     uint32_t number, struct arena *arena)
{
	if (!source || !source->file.text || !number || number > source->file.line_count)
		return NULL;
	size_t length;
	const char *code = source_code_line(pair, source, number, &length);
	const char *text = source->file.text + (code - source->code);
	while (length && (text[length - 1] == '\n' || text[length - 1] == '\r'))
		length--;
	return arena_strndup(arena, text, length);
}

const char *function_word(const struct source_function *function, struct arena *arena)
{
	/* The last word outside brackets: "sort" in "std::sort<int*>". */
	const char *word = NULL;
	size_t length = 0;
	int depth = 0;
	for (const char *at = function->display; *at; at++) {
		depth += (*at == '<' || *at == '[') - (*at == '>' || *at == ']');
		if (*at == '{')
			return NULL;
		if (depth || !is_word_character(*at))
			continue;
		if (at == function->display || !is_word_character(at[-1])) {
			word = at;
			length = 0;
		}
		length++;
	}
	if (!word || strstr(function->display, "operator"))
		return NULL;
	return arena_strndup(arena, word, length);
}

static bool name_is_at_definition(struct module_pair *pair, struct compared_file *source,
				  const char *word, uint32_t first_line)
{
	for (uint32_t number = first_line;
	     number <= source->file.line_count && number - first_line <= NAME_SLACK; number++) {
		size_t length;
		const char *code = source_code_line(pair, source, number, &length);
		if (memmem(code, length, word, strlen(word)))
			return true;
	}
	return false;
}

/*
 * Whether the lines that have code hold some, and the functions' names stand at their definitions.
 * A few may not: macros make up names, and #line directives are often a little off.
 */
static bool source_fits(struct module_pair *pair, enum side side, uint32_t file,
			struct compared_file *source)
{
	CLEANUP(arena_free) struct arena scratch = {0};
	struct source_index *index = &pair->indexes[side];
	size_t lines = 0, empty_lines = 0, names = 0, missing_names = 0;
	vec_for_each(function, &index->functions) {
		if (function->file != file)
			continue;
		for (uint32_t i = 0; i < function->line_count; i++) {
			uint32_t number = function_line(index, function, i)->number;
			if (number > source->file.line_count)
				return false;
			if (!number)
				continue;
			size_t length;
			const char *code = source_code_line(pair, source, number, &length);
			lines++;
			empty_lines += !source_line_hash(code, length);
		}
		const char *word = function->first_line ? function_word(function, &scratch) : NULL;
		names += word != NULL;
		missing_names +=
			word && !name_is_at_definition(pair, source, word, function->first_line);
	}
	return 20 * empty_lines <= lines && 3 * missing_names <= names;
}

/* Reads the file under `dir` that shares the longest end with `path`. Returns its path, or NULL. */
static char *read_from_tree(const char *dir, const char *path, struct buffer *contents)
{
	for (const char *rest = path; rest; rest = strchr(rest, '/')) {
		rest += strspn(rest, "/");
		if (text_starts_with(rest, "../") || strstr(rest, "/../"))
			continue;
		AUTO_FREE char *candidate = xasprintf("%s/%s", dir, rest);
		contents->size = 0;
		if (file_read(candidate, SOURCE_SIZE_LIMIT, contents))
			return STEAL(candidate);
	}
	return NULL;
}

size_t sources_read_tree(struct module_pair *pair, enum side side, const char *dir,
			 struct warnings *warnings)
{
	CLEANUP(buffer_free) struct buffer contents = {0};
	AUTO_FREE char *first_misfit = NULL;
	size_t found = 0, misfits = 0;
	for (uint32_t i = 0; i < pair->indexes[side].files.count; i++) {
		struct indexed_file *file = &pair->indexes[side].files.items[i];
		AUTO_FREE char *path = read_from_tree(dir, file->path, &contents);
		if (!path)
			continue;
		found++;
		struct compared_file *source = ARENA_NEW(&pair->arena, struct compared_file, 1);
		source_file_init(&pair->arena, file->path, buffer_text(&contents), contents.size,
				 true, &source->file);
		if (source_fits(pair, side, i, source)) {
			file->source = source;
			file->source_sought = pair->has_tree = true;
		} else if (!misfits++) {
			first_misfit = STEAL(path);
		}
	}
	if (misfits) {
		AUTO_FREE char *more =
			xasprintf(" (nor %s %zu more)", misfits > 2 ? "are" : "is", misfits - 1);
		warnings_add(warnings,
			     "%s: not the version that %s was built from%s, so it is not used; "
			     "give %s that build's tree",
			     first_misfit, pair->modules[side]->name, misfits > 1 ? more : "",
			     side == SIDE_OLD ? "--before" : "--after");
	}
	return found;
}
