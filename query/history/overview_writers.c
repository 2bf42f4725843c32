/* An overview of all runs as text, JSON or CSV. */
#include "query/history/overview_writers.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "query/history/render.h"
#include "query/print/table.h"
#include "query/print/wording.h"
#include "query/view/workloads.h"

enum { BAR_WIDTH = 24, COMMIT_DIGITS = 12 };

static const char *tag_of(const struct overview *overview, size_t run)
{
	return overview->runs[run].run->tag;
}

/* Only a hash still names its commit when it is cut. */
static int shown_length(const char *commit, int digits)
{
	return commit[strspn(commit, "0123456789abcdef")] ? INT_MAX : digits;
}

/* As git takes it; NULL unless both runs name their commits. */
static const char *commit_range(const struct overview *overview,
				const struct overview_change *change, int digits,
				struct arena *arena)
{
	const char *before = run_meta(overview->runs[change->from].run, "commit");
	const char *after = run_meta(overview->runs[change->to].run, "commit");
	return before && after ? arena_printf(arena, "%.*s..%.*s", shown_length(before, digits),
					      before, shown_length(after, digits), after)
			       : NULL;
}

/* The change that a run is the end of, else one that it is within, else NULL. */
static const struct overview_change *change_at(const struct overview *overview, size_t run)
{
	const struct overview_change *found = NULL;
	vec_for_each(change, &overview->changes)
		if (change->from < run && run <= change->to &&
		    (!found || change->shape == CHANGE_STEP))
			found = change;
	return found;
}

static void print_answer(const struct overview *overview, struct output *out)
{
	size_t count = overview->changes.count, runs = overview->run_count;
	if (runs == 1)
		output_paragraph(out, "", "One run only: nothing to compare it with.");
	else if (!count)
		output_paragraph(out, "", "No change beyond noise in %zu runs, from %s to %s.",
				 runs, tag_of(overview, 0), tag_of(overview, runs - 1));
	else
		output_paragraph(out, "", "%zu change%s in %zu runs, from %s to %s.", count,
				 plural(count), runs, tag_of(overview, 0),
				 tag_of(overview, runs - 1));
}

static void add_chart_row(struct table *table, const struct overview *overview, size_t run,
			  double first, double highest)
{
	const struct interval *total = &overview->runs[run].total;
	const struct overview_change *change = change_at(overview, run);
	table_name(table, tag_of(overview, run));
	table_number(table, "%.1f%%", 100 * total->value / first);
	table_number(table, "+-%.1f", 100 * (total->high - total->value) / first);
	CLEANUP(buffer_free) struct buffer bar = {0};
	if (total->value > 0)
		buffer_add_repeated(&bar, '#',
				    (size_t)MAX(lround(BAR_WIDTH * total->value / highest), 1));
	if (change)
		buffer_add_text(&bar, change->shape == CHANGE_STEP ? " < step" : " | drift");
	table_printf(table, "%s", buffer_text(&bar));
	table_style(table, !change				? STYLE_PLAIN
			   : overview_change_growth(change) > 0 ? STYLE_WORSE
								: STYLE_BETTER);
}

static void print_chart(const struct overview *overview, size_t rows, struct output *out)
{
	size_t count = overview->run_count, stride = rows ? (count + rows - 1) / rows : 1;
	AUTO_FREE bool *is_end = xcalloc(count, sizeof *is_end);
	is_end[count - 1] = true;
	vec_for_each(change, &overview->changes)
		is_end[change->from] = is_end[change->to] = true;
	double first = NAN, highest = 0;
	for (size_t run = 0; run < count; run++) {
		first = first > 0 ? first : overview->runs[run].total.value;
		highest = fmax(highest, overview->runs[run].total.value);
	}
	CLEANUP(table_free) struct table table = {0};
	table_add_column(&table, (struct column){.title = "Run", .min_width = 10});
	table_add_column(&table, (struct column){.title = "Total", .align = ALIGN_RIGHT});
	table_add_column(&table, (struct column){.title = "", .align = ALIGN_RIGHT});
	table_add_column(&table, (struct column){.title = "", .may_wrap = true});
	for (size_t run = 0; run < count; run++)
		if (run % stride == 0 || is_end[run])
			add_chart_row(&table, overview, run, first, highest);
	output_end_line(out);
	table_print(&table, out);
	if (stride > 1)
		output_paragraph(out, "",
				 "(One run in %zu, and those of the changes; --top 0 shows all.)",
				 stride);
}

static void print_change(const struct overview *overview, const struct overview_change *change,
			 struct command_context context, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const char *from = tag_of(overview, change->from), *to = tag_of(overview, change->to);
	const char *commits = commit_range(overview, change, COMMIT_DIGITS, &arena);
	const char *where = change->shape == CHANGE_STEP
				    ? arena_printf(&arena, "Step at %s, after %s", to, from)
				    : arena_printf(&arena, "Drift from %s to %s", from, to);
	output_end_line(out);
	output_styled(out, STYLE_HEADING, "%s: %+.1f%%", where, overview_change_growth(change));
	if (commits)
		output_printf(out, " (commits %s)", commits);
	output_end_line(out);
	print_findings(out, &(struct finding_list){change->explanation, change->findings,
						   change->finding_count, .context = context});
}

static const char *describe_unstable(const struct overview *overview,
				     const struct unstable_function *function, struct arena *arena)
{
	const struct instability *flips = &function->instability;
	return describe_instability(flips, tag_of(overview, flips->first),
				    tag_of(overview, flips->last), arena);
}

void overview_text(const struct overview *overview, size_t rows, struct command_context context,
		   struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	print_answer(overview, out);
	print_chart(overview, rows, out);
	vec_for_each(change, &overview->changes)
		print_change(overview, change, context, out);
	if (overview->unstable.count)
		output_end_line(out);
	vec_for_each(function, &overview->unstable)
		output_paragraph(out, "", "%s is unstable: it %s.", function->name,
				 describe_unstable(overview, function, &arena));
	output_end_line(out);
	output_paragraph(
		out, "# ",
		"Total: '%s' per recording, unscaled, in percent of the first run's, with a 95%% "
		"interval. Changes are scaled (--scale %s), in percent of the run before them.",
		overview->event, scale_mode_name(overview->scale));
	vec_for_each(note, &overview->notes)
		output_paragraph(out, "# ", "%s", *note);
}

static void run_fields(struct document *doc, const struct overview *overview, size_t run)
{
	const struct interval *total = &overview->runs[run].total;
	const struct overview_change *change = change_at(overview, run);
	field_name(doc, "tag", tag_of(overview, run));
	field_number(doc, "total", total->value);
	field_number(doc, "low", total->low);
	field_number(doc, "high", total->high);
	if (!document_is_table(doc) || !change || change->to != run)
		return;
	field_name(doc, "kind", change_shape_name(change->shape));
	field_name(doc, "from", tag_of(overview, change->from));
	field_number(doc, "growth", overview_change_growth(change));
	field_name(doc, "function", change->findings[0]->function);
}

void overview_data(const struct overview *overview, struct command_context context,
		   struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(document_closep) struct document *doc = document_open(out);
	field_name(doc, "event", overview->event);
	field_rows(doc, "runs", "tag,total,low,high,kind,from,growth,function", NULL);
	for (size_t run = 0; run < overview->run_count; run++) {
		field_object(doc, NULL);
		run_fields(doc, overview, run);
		field_end(doc);
	}
	field_end(doc);
	field_list(doc, "changes");
	vec_for_each(change, &overview->changes) {
		field_object(doc, NULL);
		field_name(doc, "kind", change_shape_name(change->shape));
		field_name(doc, "from", tag_of(overview, change->from));
		field_name(doc, "tag", tag_of(overview, change->to));
		field_name(doc, "commits", commit_range(overview, change, INT_MAX, &arena));
		field_findings(doc,
			       &(struct finding_list){change->explanation, change->findings,
						      change->finding_count, .context = context});
		field_end(doc);
	}
	field_end(doc);
	field_list(doc, "unstable");
	vec_for_each(function, &overview->unstable) {
		field_object(doc, NULL);
		field_name(doc, "function", function->name);
		field_name(doc, "summary", describe_unstable(overview, function, &arena));
		field_end(doc);
	}
	field_end(doc);
	field_names(doc, "notes", overview->notes.items, overview->notes.count);
}
