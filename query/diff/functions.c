/* Prints runs compared by function, module or line. */
#include "query/diff/functions.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/diff/paired_rows.h"
#include "query/print/wording.h"

enum { NARROWEST_DSO = 13, NARROWEST_NAME = 24 };

static bool is_delta(const struct overhead *overhead)
{
	enum compute compute = overhead->options.compute;
	return compute == COMPUTE_DELTA || compute == COMPUTE_DELTA_ABS;
}

static bool has_verdict(const struct overhead_row *row, size_t run)
{
	return run && (row->cells[0].samples || row->cells[run].samples);
}

static void add_figure_column(struct table *table, const struct overhead *overhead,
			      const char *title, size_t run)
{
	diff_add_run_column(table, (struct column){.title = title, .align = ALIGN_RIGHT}, run,
			    overhead->run_count);
}

static void add_verdict_column(struct table *table, const struct overhead *overhead, size_t run)
{
	diff_add_run_column(table, (struct column){.title = "Verdict"}, run, overhead->run_count);
}

/* With a separator the verdicts come last, so that perf's fields keep their numbers. */
static void add_text_columns(struct table *table, const struct overhead *overhead,
			     const struct diff_layout *layout)
{
	static const char *const compute_titles[] = {"Delta Abs", "Delta", "Ratio",
						     "Weighted diff"};
	static const struct column key_columns[KEY_COUNT] = {
		{"Shared Object", ALIGN_LEFT, NARROWEST_DSO, false},
		{"Symbol", ALIGN_LEFT, NARROWEST_NAME, false},
		{"Source:Line", ALIGN_LEFT, NARROWEST_NAME, false},
	};
	const struct overhead_options *options = &overhead->options;
	add_figure_column(table, overhead, "Baseline", 0);
	if (layout->periods)
		add_figure_column(table, overhead, "Base period", 0);
	for (size_t run = 1; run < overhead->run_count; run++) {
		add_figure_column(table, overhead, compute_titles[options->compute], run);
		if (layout->formulas)
			add_figure_column(table, overhead, "Formula", run);
		if (layout->periods)
			add_figure_column(table, overhead, "Period", run);
		if (!layout->separator)
			add_verdict_column(table, overhead, run);
	}
	for (size_t i = 0; i < options->key_count; i++) {
		struct column column = key_columns[options->keys[i]];
		column.may_wrap = i == 0;
		table_add_column(table, column);
	}
	for (size_t run = 1; layout->separator && run < overhead->run_count; run++)
		add_verdict_column(table, overhead, run);
}

static void add_blank(struct table *table)
{
	table_printf(table, "%s", "");
}

static void add_baseline(struct table *table, const struct overhead *overhead,
			 const struct overhead_row *row, const struct diff_layout *layout)
{
	const struct overhead_cell *cell = &row->cells[0];
	double total = (double)overhead->baseline_total;
	if (cell->samples)
		table_printf(table, "%.2f%s", total > 0 ? 100.0 * (double)cell->events / total : 0,
			     layout->separator ? "" : "%");
	else
		add_blank(table);
	if (layout->periods)
		table_printf(table, "%.0f", cell->period);
}

static const char *formula_of(struct arena *arena, const struct overhead *overhead,
			      const struct overhead_row *row, size_t run)
{
	const struct overhead_options *options = &overhead->options;
	double before = row->cells[0].period, after = row->cells[run].period;
	if (options->compute == COMPUTE_RATIO)
		return arena_printf(arena, "%.0f / %.0f", after, before);
	if (options->compute == COMPUTE_WDIFF)
		return arena_printf(arena, "(%.0f * %.0f) - (%.0f * %.0f)", after,
				    (double)options->weights[1], before,
				    (double)options->weights[0]);
	return arena_printf(
		arena, "(%.0f * 100 / %.0f) - (%.0f * 100 / %.0f)", after,
		(double)overhead->totals[run] / (double)overhead->views[run]->recording_count,
		before, (double)overhead->totals[0] / (double)overhead->views[0]->recording_count);
}

static void add_figures(struct table *table, const struct overhead *overhead,
			const struct overhead_row *row, size_t run,
			const struct diff_layout *layout)
{
	const struct overhead_cell *cell = &row->cells[run];
	if (!cell->samples) {
		for (int i = 0; i < 1 + layout->formulas + layout->periods; i++)
			add_blank(table);
		return;
	}
	long double value = overhead_compute(&overhead->options, row, run);
	if (isnan(value))
		table_printf(table, "N/A");
	else if (is_delta(overhead))
		table_printf(table, "%+.2Lf%%", value);
	else
		table_printf(table, "%.*Lf", overhead->options.compute == COMPUTE_RATIO ? 6 : 0,
			     value);
	if (cell->verdict.significant)
		table_style(table, diff_verdict_style(&cell->verdict));
	if (layout->formulas)
		table_printf(table, "%s", formula_of(&table->arena, overhead, row, run));
	if (layout->periods)
		table_printf(table, "%.0f", cell->period);
}

static void add_verdict(struct table *table, const struct overhead_row *row, size_t run)
{
	if (has_verdict(row, run))
		diff_add_verdict(table, &row->cells[run].verdict);
	else
		add_blank(table);
}

/* "[.] main", or for a line that has shifted "main.c:13 (was 12)". */
static const char *key_text(struct arena *arena, const struct overhead_row *row, enum sort_key key,
			    const struct diff_layout *layout)
{
	const char *name = row->names[key], *first = row->first_line;
	if (key == KEY_SYMBOL)
		return arena_printf(arena, "[%c] %s", row->in_kernel ? 'k' : '.', name);
	if (key == KEY_DSO || layout->separator || !first || text_equal(first, name))
		return name;
	size_t file = (size_t)(strrchr(first, ':') + 1 - first);
	return arena_printf(arena, "%s (was %s)", name,
			    strncmp(name, first, file) ? first : first + file);
}

static void add_text_row(struct table *table, const struct overhead *overhead,
			 const struct overhead_row *row, const struct diff_layout *layout)
{
	add_baseline(table, overhead, row, layout);
	for (size_t run = 1; run < overhead->run_count; run++) {
		add_figures(table, overhead, row, run, layout);
		if (!layout->separator)
			add_verdict(table, row, run);
	}
	for (size_t i = 0; i < overhead->options.key_count; i++)
		table_name(table, key_text(&table->arena, row, overhead->options.keys[i], layout));
	for (size_t run = 1; layout->separator && run < overhead->run_count; run++)
		add_verdict(table, row, run);
}

static void print_opening(const struct overhead *overhead, const struct diff_layout *layout,
			  struct output *out)
{
	bool repeated = false;
	diff_print_runs(overhead->views, overhead->run_count, out);
	diff_print_scalings(overhead->scalings, overhead->run_count, out);
	for (size_t run = 0; run < overhead->run_count; run++)
		repeated |= overhead->views[run]->recording_count > 1;
	if (repeated && (layout->periods || layout->formulas || !is_delta(overhead)))
		output_paragraph(out, "# ", "Periods are means over each run's recordings.");
	if (overhead->baseline_total != overhead->totals[0])
		output_paragraph(
			out, "# ",
			"As in perf, the baseline's shares leave out the rows that -b drops.");
	if (overhead->foreign_dso)
		output_paragraph(out, "# ",
				 "The old run has nothing in %s; -s symbol compares modules whose "
				 "names differ.",
				 overhead->foreign_dso);
	output_printf(out, "#\n");
}

static void print_text(const struct overhead *overhead, const struct diff_layout *layout,
		       struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	add_text_columns(&table, overhead, layout);
	for (size_t i = 0; i < overhead->row_count; i++)
		add_text_row(&table, overhead, &overhead->rows[i], layout);
	if (!layout->quiet)
		print_opening(overhead, layout, out);
	diff_print_table(&table, NULL, layout, out);
	if (!layout->quiet)
		print_left_out(overhead->left_out, "row", out);
}

enum figure { FIGURE_HITS, FIGURE_SAMPLES, FIGURE_PERIOD, FIGURE_VALUE, FIGURE_GROWTH };

/* NAN where the run has none. */
static double figure_of(const struct overhead *overhead, const struct overhead_row *row, size_t run,
			enum figure figure)
{
	const struct overhead_cell *cell = &row->cells[run];
	if (figure == FIGURE_GROWTH)
		return has_verdict(row, run) ? cell->verdict.growth : NAN;
	if (figure == FIGURE_VALUE)
		return run ? (double)overhead_compute(&overhead->options, row, run) : NAN;
	if (!cell->samples)
		return NAN;
	return figure == FIGURE_HITS	 ? cell->hits
	       : figure == FIGURE_PERIOD ? cell->period
					 : (double)cell->samples;
}

static void write_row(struct document *doc, const struct overhead *overhead,
		      const struct overhead_row *row, const struct diff_layout *layout)
{
	static const char *const figure_keys[] = {"hits", "samples", "periods", "values",
						  "growths"};
	CLEANUP(arena_free) struct arena arena = {0};
	field_object(doc, NULL);
	field_name(doc, "symbol", row->names[KEY_SYMBOL]);
	field_name(doc, "dso", row->names[KEY_DSO]);
	field_name(doc, "srcline", row->names[KEY_SRCLINE]);
	field_name(doc, "old_srcline", row->first_line);
	field_bool(doc, "significant", row->significant);
	field_number(doc, "change", row->change);
	for (enum figure figure = FIGURE_HITS; figure <= FIGURE_GROWTH; figure++) {
		bool is_whole = figure == FIGURE_SAMPLES || figure == FIGURE_PERIOD;
		field_list(doc, figure_keys[figure]);
		for (size_t run = 0; run < overhead->run_count; run++)
			(is_whole ? field_whole
				  : field_number)(doc, NULL, figure_of(overhead, row, run, figure));
		field_end(doc);
	}
	field_list(doc, "verdicts");
	for (size_t run = 0; run < overhead->run_count; run++)
		field_name(doc, NULL,
			   has_verdict(row, run) ? verdict_name(row->cells[run].verdict.kind)
						 : NULL);
	field_end(doc);
	if (layout->formulas) {
		field_list(doc, "formulas");
		for (size_t run = 0; run < overhead->run_count; run++)
			field_name(doc, NULL,
				   run && row->cells[run].samples
					   ? formula_of(&arena, overhead, row, run)
					   : NULL);
		field_end(doc);
	}
	field_end(doc);
}

static void write_data(const struct overhead *overhead, const struct diff_layout *layout,
		       struct output *out)
{
	CLEANUP(document_closep) struct document *doc = document_open(out);
	size_t count = overhead->run_count;
	diff_runs_fields(doc, overhead->views, count);
	field_name(doc, "compute", compute_name(overhead->options.compute));
	field_scale(doc, &overhead->scalings[count - 1]);
	if (count > 2) {
		field_list(doc, "steps");
		for (size_t run = 1; run < count; run++) {
			field_object(doc, NULL);
			field_scale(doc, &overhead->scalings[run]);
			field_end(doc);
		}
		field_end(doc);
	}
	CLEANUP(buffer_free) struct buffer csv = {0};
	buffer_add_text(&csv, "symbol,dso,srcline,significant");
	for (size_t run = 0; run < count; run++)
		diff_add_csv_columns(&csv, "hits,samples,period=periods", CSV_RUN_LISTS, run,
				     count);
	for (size_t run = 1; run < count; run++)
		diff_add_csv_columns(&csv, "value=values,verdict=verdicts,growth=growths",
				     CSV_STEP_LISTS, run, count);
	field_rows(doc, "functions", buffer_text(&csv), NULL);
	for (size_t i = 0; i < overhead->row_count; i++)
		write_row(doc, overhead, &overhead->rows[i], layout);
}

void diff_functions_print(const struct overhead *overhead, const struct diff_layout *layout,
			  struct output *out)
{
	if (out->format == FORMAT_TEXT)
		print_text(overhead, layout, out);
	else
		write_data(overhead, layout, out);
}
