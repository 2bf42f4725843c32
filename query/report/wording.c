/* The lines and phrases that the views of one run share. */
#include "query/report/wording.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

void print_run_heading(const struct view *view, struct output *out)
{
	output_paragraph(out, "# ", "Run '%s', event '%s': %" PRIu64 " sample%s in %zu recording%s",
			 view->run->tag, view->event, view->samples, view->samples == 1 ? "" : "s",
			 view->recording_count, view->recording_count == 1 ? "" : "s");
}

void print_cycles_note(const struct view *view, struct output *out)
{
	if (view->has_cycles)
		return;
	output_paragraph(out, "# ", "No cycles: %s.",
			 view->profiles[0]->software
				 ? "the software recorder cannot time branches"
				 : "the recording's branches were not timed, which takes hardware "
				   "such as Intel's since Skylake");
}

void print_cut_note(size_t shown, size_t selected, const char *rows, struct output *out)
{
	if (shown == selected && shown)
		return;
	output_end_line(out);
	if (selected)
		output_paragraph(out, "# ", "%zu of %zu %s; --top 0 shows all.", shown, selected,
				 rows);
	else
		output_paragraph(out, "# ", "No %s to show.", rows);
}

void open_run_json(struct json *json, const struct view *view)
{
	json_open_object(json, NULL);
	json_string(json, "tag", view->run->tag);
	json_string(json, "event", view->event);
	json_count(json, "samples", view->samples);
}

const char *short_count(struct arena *arena, double count)
{
	static const char units[] = "KMGTPE";
	if (isnan(count) || count < 999.5)
		return decimal_text(arena, count, 0);
	size_t unit = 0;
	for (count /= 1000; count >= 999.95 && units[unit + 1]; unit++)
		count /= 1000;
	return arena_printf(arena, "%.1f%c", count, units[unit]);
}

const char *decimal_text(struct arena *arena, double value, int decimals)
{
	if (isnan(value))
		return "-";
	return arena_printf(arena, "%.*f", decimals, decimals ? value : round(value));
}

const char *amount_text(struct arena *arena, const struct view *view, const struct amount *amount)
{
	return arena_printf(arena, "cycles: %s, hits: %.2f%%, executions: %s",
			    decimal_text(arena, timing_mean(&amount->cycles), 0), amount->hits,
			    short_count(arena, amount_executions(view, amount)));
}

size_t room_after(const struct output *out, size_t used, size_t least)
{
	if (!out->width)
		return SIZE_MAX;
	return out->width > used + least ? out->width - used : least;
}

/* The length of an operator or arrow at `at` whose "<" or ">" is no bracket, or 0. */
static size_t operator_length(const char *at)
{
	static const char word[] = "operator";
	if (text_starts_with(at, word))
		return strlen(word) + strspn(at + strlen(word), "<=>-");
	return text_starts_with(at, "->") ? 2 : 0;
}

static const char *fold_below(struct arena *arena, const char *text, size_t kept_depth)
{
	CLEANUP(buffer_free) struct buffer folded = {0};
	size_t depth = 0;
	for (const char *at = text; *at;) {
		size_t length = operator_length(at);
		if (!length && *at == '>' && depth)
			depth--;
		if (depth <= kept_depth)
			buffer_add(&folded, at, MAX(length, 1));
		if (!length && *at == '<' && depth++ == kept_depth)
			buffer_add_text(&folded, "..");
		at += MAX(length, 1);
	}
	return depth ? text : arena_strdup(arena, buffer_text(&folded));
}

const char *fold_templates(struct arena *arena, const char *text, size_t room)
{
	const char *folded = text;
	for (size_t depth = 2; folded && depth-- && output_width_of(folded) > room;)
		folded = fold_below(arena, text, depth);
	return folded;
}

void print_within(struct output *out, enum style style, const char *text, size_t room)
{
	CLEANUP(arena_free) struct arena arena = {0};
	text = fold_templates(&arena, text, room);
	size_t width = output_width_of(text);
	output_cell(out, style, text, MIN(width, room), ALIGN_LEFT);
}
