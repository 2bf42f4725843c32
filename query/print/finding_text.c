/* Findings as text, and as Markdown for a comment on a pull request. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/print/findings.h"
#include "query/print/wording.h"

#define INDENT "         "
#define LARGE_EVEN_CHANGE 3 /* percent */

enum { SHORTEST_CUT = 12, NAME_WIDTH = 60 };

static bool is_markdown(const struct output *out)
{
	return out->format == FORMAT_MARKDOWN;
}

/* More backticks than any run of them in `text`, and at least `least`. */
static size_t fence_for(const char *text, size_t least)
{
	for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
		least = MAX(least, strspn(run, "`") + 1);
	return least;
}

const char *prose_name(const struct output *out, const char *name, struct arena *arena)
{
	size_t fence = is_markdown(out) ? fence_for(name, 1) : 0;
	CLEANUP(buffer_free) struct buffer span = {0};
	buffer_add_repeated(&span, '`', fence);
	buffer_add_text(&span, fence > 1 ? " " : "");
	buffer_add_printable(&span, name);
	buffer_add_text(&span, fence > 1 ? " " : "");
	buffer_add_repeated(&span, '`', fence);
	return arena_strdup(arena, buffer_text(&span));
}

static const char *function_name(const struct output *out, const char *name, struct arena *arena)
{
	return prose_name(out, output_shortened(arena, name, NAME_WIDTH), arena);
}

const char *total_sentence(const struct explanation *explanation, struct arena *arena)
{
	struct interval total = explanation->total;
	if (isnan(total.value))
		return "The totals are of different events, and do not compare.";
	return arena_printf(arena, "Total: %+.1f%% (%+.1f to %+.1f).", total.value, total.low,
			    total.high);
}

void print_even_change(struct output *out, const struct explanation *explanation)
{
	double even = 100 / explanation->scaling.factor - 100;
	struct interval total = explanation->total;
	if (fabs(even) < LARGE_EVEN_CHANGE || isnan(total.value) ||
	    (explanation->scaled_total >= total.low && explanation->scaled_total <= total.high))
		return;
	output_printf(out, "\n");
	output_paragraph(out, "",
			 "%+.1f%% is spread over everything, and is taken for the workload or the "
			 "machine; if both are fixed, use --scale none.",
			 even);
}

const char *finding_manner(const struct output *out, const struct finding *finding,
			   struct arena *arena)
{
	CLEANUP(buffer_free) struct buffer text = {0};
	if (finding->verdict != VERDICT_HOTTER && finding->verdict != VERDICT_COLDER)
		buffer_add_text(&text, verdict_phrase(finding->verdict));
	size_t count = finding->called_count ? finding->called_count : finding->through_count;
	for (size_t i = 0; i < count; i++)
		buffer_printf(&text, "%s%s%s", text.size ? ", " : "",
			      i			    ? ""
			      : finding->is_runtime ? "in "
						    : "through ",
			      function_name(out, finding->through[i], arena));
	if (finding->estimated)
		buffer_add_text(&text, " (estimated)");
	return arena_strdup(arena, buffer_text(&text));
}

/* One line of text, shortened if it must be. */
static void print_line(struct output *out, const char *start, enum style style, const char *text)
{
	output_styled(out, style, "%s", start);
	output_within(out, style, text, output_room(out, strlen(start), SHORTEST_CUT));
	output_end_line(out);
}

/* A line below a finding's heading. */
static void print_remark(struct output *out, const char *text)
{
	if (is_markdown(out))
		output_printf(out, "\n  %s\n", text);
	else
		output_paragraph(out, INDENT, "%s", text);
}

static void print_heading(struct output *out, const struct finding *finding, struct arena *arena)
{
	double growth = finding->growth.value;
	const char *name = function_name(out, finding->function, arena);
	const char *position = finding_line_position(&finding->at, arena);
	const char *place = position		  ? prose_name(out, position, arena)
			    : finding->is_runtime ? "(no own caller)"
						  : prose_name(out, finding->dso, arena);
	const char *gone = finding->at.side == SIDE_OLD && position ? " (gone)" : "";
	const char *manner = finding_manner(out, finding, arena);
	if (is_markdown(out)) {
		output_printf(out, "\n- **%+.1f%%** %s %s%s%s%s\n", growth, name, place, gone,
			      *manner ? ", " : "", manner);
		return;
	}
	const char *heading = arena_printf(arena, "%s  %s%s", name, place, gone);
	size_t room = output_room(out, strlen(INDENT), SHORTEST_CUT);
	bool fits = output_width_of(heading) + 3 + output_width_of(manner) <= room;
	output_printf(out, "\n");
	output_styled(out, growth > 0 ? STYLE_WORSE : STYLE_BETTER, "%+6.1f%%  ", growth);
	output_within(out, STYLE_HEADING, heading, room);
	output_printf(out, "   %s", fits ? manner : "");
	output_end_line(out);
	if (!fits && *manner)
		print_remark(out, manner);
}

/* The lines lose the indentation that they share, and a tab is four spaces. */
static const char *diff_line(const struct likely_edit *edit, size_t index, struct arena *arena)
{
	size_t shared = SIZE_MAX;
	for (size_t i = 0; i < edit->diff_count; i++) {
		size_t indent = strspn(edit->diff[i].text, " \t");
		shared = edit->diff[i].text[indent] ? MIN(shared, indent) : shared;
	}
	const char *text = edit->diff[index].text;
	CLEANUP(buffer_free) struct buffer line = {0};
	for (text += MIN(shared, strlen(text)); *text; text++)
		buffer_add(&line, *text == '\t' ? "    " : text, *text == '\t' ? 4 : 1);
	return arena_strdup(arena, buffer_text(&line));
}

static void print_diff(struct output *out, const struct likely_edit *edit, struct arena *arena)
{
	size_t length = 3;
	for (size_t i = 0; i < edit->diff_count; i++)
		length = fence_for(edit->diff[i].text, length);
	char *fence = memset(ARENA_NEW(arena, char, length + 1), '`', length);
	if (is_markdown(out))
		output_printf(out, "\n  %sdiff\n", fence);
	const char *indent = is_markdown(out) ? "  " : INDENT;
	for (size_t i = 0; i < edit->diff_count; i++) {
		bool added = edit->diff[i].side == SIDE_NEW;
		const char *start = arena_printf(arena, "%s%c ", indent, added ? '+' : '-');
		if (is_markdown(out))
			output_printf(out, "%s%s\n", start, diff_line(edit, i, arena));
		else
			print_line(out, start, added ? STYLE_CHANGED : STYLE_PLAIN,
				   diff_line(edit, i, arena));
	}
	if (edit->lines_left_out)
		output_printf(out, "%s  (and %zu more line%s)\n", indent, edit->lines_left_out,
			      plural(edit->lines_left_out));
	if (is_markdown(out))
		output_printf(out, "  %s\n", fence);
}

/* The likeliest as a diff, and the others by their places. */
static void print_edits(struct output *out, const struct finding *finding, struct arena *arena)
{
	const struct likely_edit *edit = finding->edits;
	const char *position = prose_name(out, finding_line_position(&edit->at, arena), arena);
	if (!edit->diff_count || edit->at.line != finding->at.line ||
	    !text_equal(edit->at.path, finding->at.path))
		print_remark(out, arena_printf(arena, "likely cause: %s", position));
	if (edit->diff_count)
		print_diff(out, edit, arena);
	CLEANUP(buffer_free) struct buffer others = {0};
	for (size_t i = 1; i < finding->edit_count; i++)
		buffer_printf(&others, "%s %s", i > 1 ? "," : "or the edit at",
			      prose_name(out, finding_line_position(&finding->edits[i].at, arena),
					 arena));
	if (others.size)
		print_remark(out, buffer_text(&others));
}

static void print_finding(struct output *out, const struct finding_list *list,
			  const struct finding *finding)
{
	CLEANUP(arena_free) struct arena arena = {0};
	print_heading(out, finding, &arena);
	CLEANUP(buffer_free) struct buffer others = {0};
	for (size_t i = 1; i < finding->function_count; i++)
		buffer_printf(&others, "%s %s", i > 1 ? "," : "also in",
			      function_name(out, finding->functions[i], &arena));
	if (others.size)
		print_remark(out, buffer_text(&others));
	if (finding->edit_count)
		print_edits(out, finding, &arena);
	else if (list->explanation->knows_edits)
		print_remark(out, "no edit is a likely cause");
	const char *command = finding_command(list, finding, &arena);
	if (is_markdown(out))
		print_remark(out, prose_name(out, command, &arena));
	else
		output_styled(out, STYLE_DIM, INDENT "%s\n", command);
}

void print_findings(struct output *out, const struct finding_list *list)
{
	size_t shown = finding_list_shown(list);
	for (size_t i = 0; i < shown; i++)
		print_finding(out, list, list->items[i]);
	if (shown < list->count)
		output_printf(out, "\n... and %zu more; --top 0 shows all.\n", list->count - shown);
}

void print_notes(struct output *out, const char *const *notes, size_t count)
{
	output_printf(out, is_markdown(out)
				   ? "\n<details><summary>How the runs were compared</summary>\n\n"
				   : "\n");
	for (size_t i = 0; i < count; i++) {
		if (!is_markdown(out)) {
			output_paragraph(out, "# ", "%s", notes[i]);
			continue;
		}
		/* Notes hold tags and processors' names, which an indented block keeps from being
		 * markup. */
		buffer_add_text(&out->text, "    ");
		buffer_add_printable(&out->text, notes[i]);
		output_end_line(out);
	}
	if (is_markdown(out))
		output_printf(out, "\n</details>\n");
}
