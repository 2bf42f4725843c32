/* What all views of a diff share in text and CSV. */
#include "query/diff/layout.h"

#include <math.h>
#include <string.h>

#include "query/print/wording.h"

void diff_print_runs(const struct view *const *views, size_t count, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	output_styled(out, STYLE_HEADING, "# Event '%s'", views[0]->event);
	output_printf(out, "\n#\n%s", count > 2 ? "# Data files:\n" : "");
	for (size_t run = 0; run < count; run++) {
		const struct view *view = views[run];
		const char *size =
			samples_text(&arena, view, strcmp(view->event, views[0]->event) != 0);
		if (count > 2)
			output_paragraph(out, "#  ", "[%zu] %s%s, %s", run, view->run->tag,
					 run ? "" : " (Baseline)", size);
		else
			output_paragraph(out, "# ", "%s: %s, %s", run ? "New" : "Old",
					 view->run->tag, size);
	}
}

static const char *step_prefix(struct arena *arena, size_t run, size_t run_count)
{
	return run_count > 2 ? arena_printf(arena, "# [%zu] ", run) : "# ";
}

static bool all_have_note(const struct scaling *scalings, size_t count, const char *note)
{
	for (size_t run = 1; run < count; run++) {
		size_t at = 0;
		while (at < scalings[run].note_count && strcmp(scalings[run].notes[at], note) != 0)
			at++;
		if (at == scalings[run].note_count)
			return false;
	}
	return true;
}

void diff_print_scalings(const struct scaling *scalings, size_t count, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	for (size_t run = 1; run < count; run++)
		for (size_t i = 0; i < scalings[run].note_count; i++)
			if (!all_have_note(scalings, count, scalings[run].notes[i]))
				output_paragraph(out, step_prefix(&arena, run, count), "%s",
						 scalings[run].notes[i]);
	for (size_t i = 0; i < scalings[1].note_count; i++)
		if (all_have_note(scalings, count, scalings[1].notes[i]))
			output_paragraph(out, "# ", "%s", scalings[1].notes[i]);
	output_paragraph(out, "# ", "A verdict is on a row's scaled events, not on its share.");
}

static const char *share_text(struct arena *arena, double share)
{
	return isnan(share) ? "none" : arena_printf(arena, "%.1f%%", share);
}

void diff_print_opening(const struct comparison *comparison, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	size_t count = comparison->run_count;
	struct scaling *scalings = ARENA_NEW(&arena, struct scaling, count);
	diff_print_runs(comparison->views, count, out);
	for (size_t run = 1; run < count; run++) {
		const struct comparison_step *step = &comparison->steps[run];
		output_paragraph(out, step_prefix(&arena, run, count),
				 "Paired: %s of the old %s, and %s of the new.",
				 share_text(&arena, step->paired[SIDE_OLD]),
				 comparison->subject == SUBJECT_CHAINS ? "chained hits"
								       : "hits in blocks",
				 share_text(&arena, step->paired[SIDE_NEW]));
		scalings[run] = step->scaling;
	}
	diff_print_scalings(scalings, count, out);
}

void diff_print_missing_cycles(const struct comparison *comparison, struct output *out)
{
	CLEANUP(buffer_free) struct buffer tags = {0};
	bool software = true;
	for (size_t run = 0; run < comparison->run_count; run++) {
		const struct view *view = comparison->views[run];
		if (view->has_cycles)
			continue;
		buffer_printf(&tags, "%s%s", tags.size ? ", " : "", view->run->tag);
		software &= view->profiles[0]->software;
	}
	if (tags.size)
		output_paragraph(out, "# ", "No cycles in %s: %s.", buffer_text(&tags),
				 untimed_reason(software));
}

void diff_print_table(struct table *table, const char *const *headings,
		      const struct diff_layout *layout, struct output *out)
{
	table->no_header = layout->quiet;
	table->header_prefix = "# ";
	table->headings = headings;
	if (layout->separator)
		table_print_separated(table, layout->separator, out);
	else
		table_print(table, out);
}

void diff_add_run_column(struct table *table, struct column column, size_t run, size_t run_count)
{
	if (run_count > 2)
		column.title = arena_printf(&table->arena, "%s/%zu", column.title, run);
	table_add_column(table, column);
}

void diff_add_csv_columns(struct buffer *csv, const char *columns, enum diff_csv_source source,
			  size_t run, size_t run_count)
{
	AUTO_FREE char *copy = xstrdup(columns);
	bool is_step = source == CSV_STEP_OBJECT || source == CSV_STEP_LISTS;
	const char *side = run ? "new" : "old";
	for (char *rest = copy; rest;) {
		char *key = strsep(&rest, ","), *title = strsep(&key, "=");
		key = key ? key : title;
		if (run_count > 2)
			buffer_printf(csv, ",%s_%zu=", title, run);
		else
			buffer_printf(csv, ",%s%s%s=", is_step ? "" : side, is_step ? "" : "_",
				      title);
		if (source == CSV_RUN_LISTS || source == CSV_STEP_LISTS)
			buffer_printf(csv, "%s.%zu", key, run);
		else if (run_count > 2)
			buffer_printf(csv, "%s.%zu.%s", is_step ? "steps" : "runs", run - is_step,
				      key);
		else
			buffer_printf(csv, "%s%s%s", is_step ? "" : side, is_step ? "" : ".", key);
	}
}

enum style diff_verdict_style(const struct verdict *verdict)
{
	if (verdict->kind == VERDICT_TOO_FEW || verdict->kind == VERDICT_NOISE)
		return STYLE_DIM;
	return verdict_is_growth(verdict->kind) ? STYLE_WORSE : STYLE_BETTER;
}

void diff_add_verdict(struct table *table, const struct verdict *verdict)
{
	if (!verdict) {
		table_name(table, NULL);
		return;
	}
	char *words = arena_strdup(&table->arena, verdict_name(verdict->kind));
	for (char *at = words; (at = strchr(at, '_'));)
		*at = ' ';
	table_printf(table, "%s", words);
	table_style(table, diff_verdict_style(verdict));
}

double diff_cycles_change(const struct amount *before, const struct amount *after)
{
	return rint(timing_mean(&after->cycles)) - rint(timing_mean(&before->cycles));
}

double diff_plain_zero(double change)
{
	return fabs(change) < 0.005 ? 0 : change;
}
