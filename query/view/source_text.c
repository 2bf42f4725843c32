/* Finds lines in the source text that a run keeps. */
#include "query/view/source_text.h"

#include <string.h>

/* Where each line starts, and then where the text ends. */
static const char **line_starts(struct source_text *index, const struct source_file *file)
{
	uint32_t next = (uint32_t)index->line_starts.count;
	uint32_t known = map_get_or_put(&index->by_file, (uintptr_t)file, next);
	if (known < next)
		return index->line_starts.items[known];

	const char **starts = ARENA_NEW(&index->arena, const char *, (size_t)file->line_count + 1);
	const char *at = file->text, *end = file->text + file->text_size;
	for (size_t i = 0; i <= file->line_count; i++) {
		starts[i] = at;
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		at = newline ? newline + 1 : end;
	}
	vec_push(&index->line_starts, starts);
	return starts;
}

static bool is_space(char byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

const char *source_text_tidy(struct arena *arena, const char *line, size_t length)
{
	for (; length && is_space(*line); length--)
		line++;
	while (length && is_space(line[length - 1]))
		length--;
	char *tidy = arena_strndup(arena, line, length);
	for (char *tab = tidy; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return tidy;
}

const char *source_text_line(struct source_text *index, const struct module *module,
			     const struct frame *frame)
{
	const struct source_file *file =
		frame && frame->file ? module_source(module, frame->file) : NULL;
	if (!file || !file->text || !frame->line || frame->line > file->line_count)
		return NULL;
	const char **starts = line_starts(index, file);
	return source_text_tidy(&index->arena, starts[frame->line - 1],
				(size_t)(starts[frame->line] - starts[frame->line - 1]));
}

void source_text_free(struct source_text *index)
{
	map_free(&index->by_file);
	vec_free(&index->line_starts);
	arena_free(&index->arena);
}
