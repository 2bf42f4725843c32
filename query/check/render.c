/* The gate's result as text, and as Markdown for a comment on a pull request. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/check/wording.h"
#include "query/print/wording.h"

#define INDENT "          "

enum { SHORTEST_CUT = 12 };

/* Makes text from a file safe to put in the output. */
typedef const char *quoter(const char *text, struct arena *arena);

static const char *as_it_is(const char *text, struct arena *arena)
{
	(void)arena;
	return text;
}

/* A Markdown code span, in which nothing is markup, whatever the text has. */
static const char *as_code(const char *text, struct arena *arena)
{
	size_t fence = 1;
	for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
		fence = MAX(fence, strspn(run, "`") + 1);
	CLEANUP(buffer_free) struct buffer span = {0};
	buffer_add_repeated(&span, '`', fence);
	buffer_add_text(&span, fence > 1 ? " " : "");
	buffer_add_printable(&span, text);
	buffer_add_text(&span, fence > 1 ? " " : "");
	buffer_add_repeated(&span, '`', fence);
	return arena_strdup(arena, buffer_text(&span));
}

static const char *describe_result(const struct check *check, quoter *quote, struct arena *arena)
{
	size_t count = check->regression_count;
	const char *rows = count ? arena_printf(arena, "%zu regression%s", count, plural(count))
				 : "no regression";
	return arena_printf(arena, "%s of %g%% or more from %s to %s", rows, check->threshold,
			    quote(check->views[SIDE_OLD]->run->tag, arena),
			    quote(check->views[SIDE_NEW]->run->tag, arena));
}

static const char *describe_total(const struct check *check, quoter *quote, struct arena *arena)
{
	double change = check->scaling.total_change;
	if (isnan(change))
		return "The totals are of different events, and do not compare.";
	bool unexplained = !check->regression_count && check->scaling.mode != SCALE_NONE &&
			   change >= fmax(check->threshold, 5);
	return arena_printf(
		arena, "Total %s per recording: %+.2f%%.%s",
		quote(check->views[SIDE_OLD]->event, arena), change,
		unexplained ? " That may be more work, or an even slowdown; if the workload "
			      "is fixed, use --scale none."
			    : "");
}

static bool is_stem_of(const char *stem, const char *name)
{
	return stem && name && strlen(stem) == symbol_stem_length(name) &&
	       text_starts_with(name, stem);
}

/* The line may as well be in a caller, in an inlined function, or elsewhere on a chain. */
static bool is_own_line(const struct finding *finding, const struct frame *frame)
{
	const struct view_function *function = finding->function;
	return function && (is_stem_of(frame->name, function->symbol) ||
			    is_stem_of(frame->display, function->display));
}

static const char *describe_subject(const struct check *check, const struct finding *finding,
				    quoter *quote, struct arena *arena)
{
	const char *id = finding_id(check, finding, arena), *symbol = finding_symbol(finding);
	const char *what = id ? arena_printf(arena, "chain %s", quote(id, arena))
			      : arena_printf(arena, "function %s", quote(symbol, arena));
	if (id && symbol)
		what = arena_printf(arena, "%s in %s", what, quote(symbol, arena));
	if (finding->line_count) {
		const struct frame *frame = finding->lines->frame;
		const char *position = quote(line_position(finding->lines, arena), arena);
		if (!frame->display || is_own_line(finding, frame))
			return arena_printf(arena, "%s at %s", what, position);
		return arena_printf(arena, "%s (%s at %s)", what, quote(frame->display, arena),
				    position);
	}
	return finding->function
		       ? arena_printf(arena, "%s (%s)", what, quote(finding->function->dso, arena))
		       : what;
}

static const char *describe_change(const struct finding *finding, struct arena *arena)
{
	const struct amount *old = &finding->members[SIDE_OLD].amount;
	const struct amount *new = &finding->members[SIDE_NEW].amount;
	if (finding->status == PAIR_NEW_ONLY)
		return arena_printf(arena, "new: hits %.2f%%", new->hits);
	const char *text =
		arena_printf(arena, "%s: hits %.2f%% -> %.2f%%",
			     verdict_phrase(finding->verdict.kind), old->hits, new->hits);
	if (!old->cycles.count || !new->cycles.count ||
	    finding->members[SIDE_OLD].count != finding->members[SIDE_NEW].count)
		return text;
	return arena_printf(arena, "%s, cycles %.1f -> %.1f", text, timing_mean(&old->cycles),
			    timing_mean(&new->cycles));
}

static const char *describe_excuse(enum excuse excuse)
{
	return excuse == EXCUSE_INLINING ? "its code came from another function"
					 : "it took over from other paths";
}

static const char *describe_legend(const struct check *check)
{
	bool any_edited = false;
	for (size_t i = 0; i < check->regression_count; i++)
		for (size_t j = 0; j < check->findings[i].line_count; j++)
			any_edited |= check->findings[i].lines[j].edited;
	return any_edited ? "Growth is in percent of the old run's total; * marks an edited line."
			  : "Growth is in percent of the old run's total.";
}

/* One line, shortened if it must be. */
static void print_rest(struct output *out, size_t used, enum style style, const char *text)
{
	output_within(out, style, text, output_room(out, used, SHORTEST_CUT));
	output_end_line(out);
}

static void print_lines(const struct finding *finding, struct arena *arena, struct output *out)
{
	size_t width = 0;
	for (size_t i = 0; i < finding->line_count; i++)
		width = MAX(width, output_width_of(line_position(&finding->lines[i], arena)));
	for (size_t i = 0; i < finding->line_count; i++) {
		const struct check_line *line = &finding->lines[i];
		enum style style = line->edited ? STYLE_CHANGED : STYLE_PLAIN;
		output_styled(out, style, INDENT "%c ", line->edited ? '*' : ' ');
		output_cell(out, style, line_position(line, arena), width, ALIGN_LEFT);
		output_printf(out, " %+7.2f%%  ", line->growth);
		print_rest(out, strlen(INDENT) + width + 13, STYLE_PLAIN,
			   line->text ? line->text : "");
	}
}

static void print_finding(const struct check_report *report, const struct finding *finding,
			  struct arena *arena, struct output *out)
{
	bool excused = finding->excuse != EXCUSE_NONE;
	output_styled(out, excused ? STYLE_PLAIN : STYLE_WORSE, "%+7.2f%%  ",
		      finding->verdict.growth);
	print_rest(out, strlen(INDENT), excused ? STYLE_PLAIN : STYLE_HEADING,
		   describe_subject(report->check, finding, as_it_is, arena));
	if (excused) {
		output_paragraph(out, INDENT, "%s", describe_excuse(finding->excuse));
		return;
	}
	output_paragraph(out, INDENT, "%s", describe_change(finding, arena));
	print_lines(finding, arena, out);
	output_styled(out, STYLE_DIM, INDENT "%s\n", finding_command(report, finding, arena));
}

static void print_rest_count(struct finding_list list, struct output *out)
{
	if (list.shown < list.count)
		output_printf(out, "\n... and %zu more; --top 0 shows all.\n",
			      list.count - list.shown);
}

static void check_text(const struct check_report *report, struct arena *arena, struct output *out)
{
	const struct check *check = report->check;
	struct finding_list regressions = regressions_of(report), excused = excused_of(report);
	output_styled(out, regressions.count ? STYLE_WORSE : STYLE_BETTER,
		      "%s: ", regressions.count ? "FAIL" : "PASS");
	print_rest(out, strlen("FAIL: "), STYLE_PLAIN, describe_result(check, as_it_is, arena));
	output_paragraph(out, "", "%s", describe_total(check, as_it_is, arena));
	for (size_t i = 0; i < regressions.shown; i++) {
		output_printf(out, "\n");
		print_finding(report, &regressions.items[i], arena, out);
	}
	print_rest_count(regressions, out);
	if (excused.count)
		output_printf(out, "\nGrown, but not counted:\n");
	for (size_t i = 0; i < excused.shown; i++)
		print_finding(report, &excused.items[i], arena, out);
	print_rest_count(excused, out);
	output_printf(out, "\n");
	if (check->finding_count)
		output_paragraph(out, "# ", "%s", describe_legend(check));
	for (size_t i = 0; i < check->note_count; i++)
		output_paragraph(out, "# ", "%s", check->notes[i]);
}

/* In a table a bar ends the cell even inside a code span, unless it is escaped. */
static void add_markdown_cell(struct output *out, const char *text)
{
	buffer_add_text(&out->text, "| ");
	for (; *text; text++) {
		if (*text == '|')
			buffer_add_char(&out->text, '\\');
		buffer_add_char(&out->text, *text);
	}
	buffer_add_char(&out->text, ' ');
}

static void add_markdown_row(const struct check_report *report, const struct finding *finding,
			     struct arena *arena, struct output *out)
{
	CLEANUP(buffer_free) struct buffer lines = {0};
	for (size_t i = 0; i < finding->line_count; i++) {
		const struct check_line *line = &finding->lines[i];
		buffer_printf(&lines, "%s%s%s %+.2f%%", i ? "<br>" : "",
			      as_code(line_position(line, arena), arena),
			      line->edited ? " (edited)" : "", line->growth);
		if (line->text && *line->text)
			buffer_printf(&lines, " %s", as_code(line->text, arena));
	}
	add_markdown_cell(out, arena_printf(arena, "%+.2f%%", finding->verdict.growth));
	add_markdown_cell(out, describe_subject(report->check, finding, as_code, arena));
	add_markdown_cell(out, describe_change(finding, arena));
	add_markdown_cell(out, buffer_text(&lines));
	add_markdown_cell(out, as_code(finding_command(report, finding, arena), arena));
	output_printf(out, "|\n");
}

static void check_markdown(const struct check_report *report, struct arena *arena,
			   struct output *out)
{
	const struct check *check = report->check;
	struct finding_list regressions = regressions_of(report), excused = excused_of(report);
	output_printf(out, "### hsdb check %s: %s\n\n%s\n", regressions.count ? "failed" : "passed",
		      describe_result(check, as_code, arena),
		      describe_total(check, as_code, arena));
	if (regressions.count)
		output_printf(out, "\n| Growth | Where | Change | Lines | To see it |\n"
				   "| ---: | --- | --- | --- | --- |\n");
	for (size_t i = 0; i < regressions.shown; i++)
		add_markdown_row(report, &regressions.items[i], arena, out);
	print_rest_count(regressions, out);
	if (excused.count)
		output_printf(out, "\nGrown, but not counted:\n\n");
	for (const struct finding *row = excused.items; row < excused.items + excused.shown; row++)
		output_printf(out, "- %+.2f%% %s: %s\n", row->verdict.growth,
			      describe_subject(check, row, as_code, arena),
			      describe_excuse(row->excuse));
	print_rest_count(excused, out);
	/*
	 * Notes hold tags and processors' names, which an indented block keeps from being markup.
	 */
	output_printf(out, "\n<details><summary>How the runs were compared</summary>\n\n"
			   "    Growth is in percent of the old run's total.\n");
	for (size_t i = 0; i < check->note_count; i++) {
		buffer_add_text(&out->text, "    ");
		buffer_add_printable(&out->text, check->notes[i]);
		output_end_line(out);
	}
	output_printf(out, "\n</details>\n");
}

void check_render(const struct check_report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	if (out->format == FORMAT_JSON)
		check_json(report, out);
	else if (out->format == FORMAT_CSV)
		check_csv(report, out);
	else if (out->format == FORMAT_MARKDOWN)
		check_markdown(report, &arena, out);
	else
		check_text(report, &arena, out);
}
