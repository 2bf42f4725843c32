/* A finding in a page's data. */
#include "query/html/finding_data.h"

#include <string.h>

#include "base/text.h"
#include "query/html/page_json.h"
#include "query/pair/source_map.h"

enum {
	CONTEXT_LINES = 4,
	MOST_EDITED_LINES = 40, /* on each side of an edit */
	MOST_CHAINS = 5,
	TAB_WIDTH = 4,
};

void interval_json(struct json *json, const char *key, struct interval interval)
{
	json_open_array(json, key);
	json_rounded(json, NULL, interval.value, 1);
	json_rounded(json, NULL, interval.low, 1);
	json_rounded(json, NULL, interval.high, 1);
	json_close_array(json);
}

static bool span_has(const struct line_span *span, uint32_t line)
{
	return line >= span->first && line - span->first < span->count;
}

/* The edit that has the line, else a deletion next to it if `or_gap`, else NULL. */
static const struct source_edit *edit_at(struct source_map *map, const struct finding_line *at,
					 bool or_gap)
{
	size_t count;
	const struct source_edit *edits = source_map_edits(map, &count), *gap = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct line_span *span = &edits[i].spans[at->side];
		if (!text_equal(span->path, at->path))
			continue;
		if (span_has(span, at->line))
			return &edits[i];
		if (or_gap && !span->count &&
		    (span->first == at->line || span->first == at->line + 1))
			gap = &edits[i];
	}
	return gap;
}

static void row_json(struct json *json, const char *mark, struct compared_file *source,
		     uint32_t number)
{
	const char *text = source_line_text(source, number);
	if (!text)
		return;
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(buffer_free) struct buffer line = {0};
	for (text = page_text(&arena, text); *text; text++) {
		if (*text == '\t')
			buffer_add_repeated(&line, ' ', TAB_WIDTH);
		else
			buffer_add_char(&line, *text);
	}
	json_open_array(json, NULL);
	json_string(json, NULL, mark);
	json_count(json, NULL, number);
	json_printable(json, NULL, buffer_text(&line));
	json_close_array(json);
}

/* How many lines from `at` on, going by `step`, are context: it ends at another edit. */
static uint32_t context_size(struct source_map *map, struct finding_line at, int step)
{
	uint32_t size = 0;
	for (; size < CONTEXT_LINES && at.line && !edit_at(map, &at, false);
	     at.line += (uint32_t)step)
		size++;
	return size;
}

/* Returns how many lines it left out. Those that it keeps are around `focus`. */
static uint32_t span_json(struct json *json, const char *mark, const struct line_span *span,
			  uint32_t focus)
{
	uint32_t count = MIN(span->count, MOST_EDITED_LINES), first = span->first;
	if (focus >= first + count)
		first = MIN(focus - count / 2, span->first + span->count - count);
	for (uint32_t number = first; number < first + count; number++)
		row_json(json, mark, span->source, number);
	return span->count - count;
}

/* The lines around `at`, which lies in `span`. With an edit, that is the edit's span on its side.
 */
static void excerpt_json(struct json *json, const char *key, struct source_map *map,
			 const struct finding_line *at, const struct source_edit *edit,
			 const struct line_span *span)
{
	CLEANUP(arena_free) struct arena arena = {0};
	json_open_object(json, key);
	json_printable(json, "position", finding_line_position(at, &arena));
	json_printable(json, "function", at->function);
	json_count(json, "line", at->line);
	json_bool(json, "gone", at->side == SIDE_OLD);
	struct finding_line above = *at, below = *at;
	above.line = span->first - 1;
	below.line = span->first + span->count;
	uint32_t left_out = 0;
	json_open_array(json, "rows");
	for (uint32_t i = span->source ? context_size(map, above, -1) : 0; i; i--)
		row_json(json, " ", span->source, span->first - i);
	for (enum side side = SIDE_OLD; edit && side < SIDE_COUNT; side++)
		left_out += span_json(json, side == SIDE_OLD ? "-" : "+", &edit->spans[side],
				      side == at->side ? at->line : 0);
	if (!edit)
		row_json(json, " ", span->source, at->line);
	for (uint32_t i = 0, size = span->source ? context_size(map, below, 1) : 0; i < size; i++)
		row_json(json, " ", span->source, below.line + i);
	json_close_array(json);
	json_count(json, "leftOut", left_out);
	json_close_object(json);
}

static struct compared_file *file_of(const struct run_pair *pair, const struct finding *finding)
{
	const struct finding_line *at = &finding->at;
	const struct run *run = pair->views[at->side]->run;
	struct compared_file *file = NULL;
	for (size_t i = 0; at->path && !file && i < run->module_count; i++)
		if (text_equal(run->modules[i].name, finding->dso))
			file = source_map_file(pairing_source_map(pair->pairing), at->side,
					       &run->modules[i], at->path);
	return file;
}

static void source_json(struct json *json, const struct run_pair *pair,
			const struct finding *finding)
{
	struct source_map *map = pairing_source_map(pair->pairing);
	const struct finding_line *at = &finding->at;
	const struct source_edit *own_edit = at->path ? edit_at(map, at, false) : NULL;
	const struct line_span line = {file_of(pair, finding), at->path, at->line, 1};
	excerpt_json(json, "at", map, at, own_edit, own_edit ? &own_edit->spans[at->side] : &line);
	json_open_array(json, "edits");
	for (size_t i = 0; i < finding->edit_count; i++) {
		at = &finding->edits[i].at;
		const struct source_edit *edit = edit_at(map, at, true);
		excerpt_json(json, NULL, map, at, edit,
			     edit ? &edit->spans[at->side] : &(struct line_span){0});
	}
	json_close_array(json);
}

void finding_json(struct json *json, const struct run_pair *pair, const struct finding_list *list,
		  const struct finding *finding)
{
	CLEANUP(arena_free) struct arena arena = {0};
	json_open_object(json, NULL);
	interval_json(json, "growth", finding->growth);
	json_printables(json, "functions", finding->functions, finding->function_count);
	json_printable(json, "dso", finding->dso);
	json_bool(json, "runtime", finding->is_runtime);
	json_printable(json, "manner",
		       finding_manner(&(struct output){.format = FORMAT_TEXT}, finding, &arena));
	json_printable(json, "command", finding_command(list, finding, &arena));
	source_json(json, pair, finding);
	json_open_array(json, "chains");
	for (size_t i = 0; i < MIN(finding->chain_count, MOST_CHAINS); i++)
		json_id(json, NULL, finding->chains[i].id);
	json_close_array(json);
	json_close_object(json);
}
