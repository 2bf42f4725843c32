/* No parser: comments and literals are known as C and its kin write them. */
#include "query/pair/compared_file.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

void compared_file_free(struct compared_file *file)
{
	for (enum text_form form = 0; form < TEXT_FORM_COUNT; form++)
		free(file->forms[form]);
	free(file->line_offsets);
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

/* A single quote that is not closed at once is a Rust lifetime or a digit separator. */
static bool opens_literal(const char *at)
{
	if (*at == '\'')
		return at[1] == '\\' || (at[1] && at[2] == '\'');
	return *at == '"' || *at == '`';
}

/* Where the literal that opens at `at` closes. Go's raw strings have no escapes, and span lines. */
static size_t literal_end(const char *text, size_t size, size_t at)
{
	const char quote = text[at++];
	const bool raw = quote == '`';
	for (; at < size && text[at] != quote && (raw || text[at] != '\n'); at++)
		at += !raw && text[at] == '\\';
	return MIN(at, size);
}

static size_t comment_end(const char *text, size_t size, size_t at)
{
	const char *closer = text[at + 1] == '/' ? "\n" : "*/";
	const char *found = memmem(text + at + 2, size - at - 2, closer, strlen(closer));
	return found ? (size_t)(found - text) + strlen(closer) : size;
}

static void blank(char *text, size_t begin, size_t end)
{
	for (size_t at = begin; at < end; at++)
		text[at] = text[at] == '\n' ? '\n' : ' ';
}

/* `text` is terminated. */
static void blank_comments(char *text, size_t size, bool literals_too)
{
	for (size_t at = 0, end; at < size; at = end) {
		end = at + 1;
		if (opens_literal(text + at)) {
			end = literal_end(text, size, at) + 1;
			if (literals_too)
				blank(text, at + 1, end - 1);
		} else if (text[at] == '/' && (text[at + 1] == '/' || text[at + 1] == '*')) {
			end = comment_end(text, size, at);
			blank(text, at, end);
		}
	}
}

static size_t *find_line_offsets(const struct source_file *source)
{
	size_t *offsets = xcalloc((size_t)source->line_count + 1, sizeof *offsets);
	/* The first release stored a byte order mark. */
	offsets[0] = text_starts_with(source->text, "\xef\xbb\xbf") ? 3 : 0;
	for (uint32_t i = 0; i < source->line_count; i++) {
		const char *newline =
			memchr(source->text + offsets[i], '\n', source->text_size - offsets[i]);
		offsets[i + 1] = newline ? (size_t)(newline - source->text) + 1 : source->text_size;
	}
	return offsets;
}

static char *make_form(const struct compared_file *file, enum text_form form)
{
	const size_t size = file->source->text_size;
	char *text = memcpy(xmalloc(size + 1), file->source->text, size + 1);
	if (form != TEXT_AS_WRITTEN && has_c_comments(file->path))
		blank_comments(text, size, form == TEXT_WITHOUT_LITERALS);
	for (uint32_t i = 0; i < file->source->line_count; i++)
		for (size_t end = file->line_offsets[i + 1];
		     end > file->line_offsets[i] &&
		     (text[end - 1] == '\n' || text[end - 1] == '\r');)
			text[--end] = 0;
	return text;
}

const char *compared_file_line(struct compared_file *file, uint32_t number, enum text_form form)
{
	if (!file || !compared_file_has_text(file) || !number || number > file->source->line_count)
		return NULL;
	if (!file->line_offsets)
		file->line_offsets = find_line_offsets(file->source);
	if (!file->forms[form])
		file->forms[form] = make_form(file, form);
	return file->forms[form] + file->line_offsets[number - 1];
}

bool source_lines_are_equal(const struct source_file *left, const struct source_file *right)
{
	return left->line_count == right->line_count &&
	       (!left->line_count || memcmp(left->line_hashes, right->line_hashes,
					    left->line_count * sizeof *left->line_hashes) == 0);
}
