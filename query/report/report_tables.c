/* Prints one run's hot functions, source lines and blocks. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/print/short_name.h"
#include "query/print/table.h"
#include "query/report/report.h"
#include "query/view/block_facts.h"
#include "query/view/hot_rows.h"
#include "query/view/source_text.h"

enum { RANGE_WIDTH = 42, BESIDE_RANGE = 118, WIDTH_FOR_SOURCE = 120 };

static void add_figure_column(struct table *table, const char *title)
{
	table_add_column(table, (struct column){.title = title, .align = ALIGN_RIGHT});
}

static void add_name_column(struct table *table, const char *title, size_t min_width, bool may_wrap)
{
	table_add_column(table, (struct column){title, ALIGN_LEFT, min_width, may_wrap});
}

/* Adds a function's name, in a table whose other columns take about `others`. */
static void add_symbol(struct table *table, const char *name, size_t others,
		       const struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	table_name(table, fold_templates(&arena, name, output_room(out, others, 20)));
}

static void print_text_table(const struct table *table, size_t shown, size_t selected,
			     const char *noun, struct output *out)
{
	if (shown) {
		output_end_line(out);
		table_print(table, out);
	}
	print_cut_note(shown, selected, noun, out);
}

/* A count for which 0 means that it is not known. */
static double known(uint64_t count)
{
	return count ? (double)count : NAN;
}

static double unchained_hits(const struct view *view, const struct view_function *function)
{
	return view->stack_mode == STACKS_ALL ? hits_of(view, function->unchained) : NAN;
}

static void functions_json(const struct view *view, struct hot_rows rows, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = run_document_open(view, out);
	field_list(doc, "functions");
	for (size_t i = 0; i < rows.count; i++) {
		const struct view_function *function = &view->functions[rows.indices[i]];
		field_object(doc, NULL);
		field_name(doc, "symbol", function->display);
		field_name(doc, "linkage_name", function->symbol);
		field_name(doc, "dso", function->dso);
		field_number(doc, "samples", function->amount.samples);
		field_number(doc, "hits", function->amount.hits);
		field_number(doc, "unchained", unchained_hits(view, function));
		field_end(doc);
	}
}

static void functions_csv(const struct view *view, struct hot_rows rows, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	table_add_columns(&table, "symbol,linkage_name,dso,samples,hits,unchained");
	for (size_t i = 0; i < rows.count; i++) {
		const struct view_function *function = &view->functions[rows.indices[i]];
		table_name(&table, function->display);
		table_name(&table, function->symbol);
		table_name(&table, function->dso);
		table_number(&table, "%.0f", function->amount.samples);
		table_number(&table, "%.6f", function->amount.hits);
		table_number(&table, "%.6f", unchained_hits(view, function));
	}
	table_print(&table, out);
}

static void functions_text(const struct view *view, struct hot_rows rows, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	bool has_chains = view->stack_mode == STACKS_ALL;
	add_figure_column(&table, "Hits");
	add_figure_column(&table, "Samples");
	if (has_chains)
		add_figure_column(&table, "Unchained");
	add_name_column(&table, "Shared Object", 13, false);
	add_name_column(&table, "Symbol", 24, false);
	for (size_t i = 0; i < rows.count; i++) {
		const struct view_function *function = &view->functions[rows.indices[i]];
		table_number(&table, "%.2f%%", function->amount.hits);
		table_number(&table, "%.0f", function->amount.samples);
		if (has_chains)
			table_number(&table, "%.2f%%", unchained_hits(view, function));
		table_name(&table, function->dso);
		add_symbol(&table, function->display, 48, out);
	}
	print_run_heading(view, out);
	print_text_table(&table, rows.count, rows.selected, "function", out);
}

void report_functions(const struct report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct hot_rows rows = hot_functions(&arena, report->view, &report->selection);
	if (out->format == FORMAT_JSON)
		functions_json(report->view, rows, out);
	else if (out->format == FORMAT_CSV)
		functions_csv(report->view, rows, out);
	else
		functions_text(report->view, rows, out);
}

static void lines_json(const struct view *view, const struct hot_lines *rows, struct output *out)
{
	CLEANUP(source_text_free) struct source_text sources = {0};
	CLEANUP(document_closep) struct document *doc = run_document_open(view, out);
	field_list(doc, "lines");
	for (size_t i = 0; i < rows->count; i++) {
		const struct hot_line *line = &rows->lines[i];
		const struct site *site = &line->site;
		field_object(doc, NULL);
		field_name(doc, "function", site_function(site));
		field_source_file(doc, site->frame ? site->frame->file : NULL);
		field_number(doc, "line", known(site->frame ? site->frame->line : 0));
		field_name(doc, "position", site_position(&sources.arena, site));
		field_name(doc, "dso", site->module->name);
		field_count(doc, "samples", line->samples);
		field_number(doc, "hits", line->hits);
		field_name(doc, "source", source_text_line(&sources, site->module, site->frame));
		field_end(doc);
	}
}

static void lines_csv(const struct hot_lines *rows, struct output *out)
{
	CLEANUP(source_text_free) struct source_text sources = {0};
	CLEANUP(table_free) struct table table = {0};
	table_add_columns(&table, "function,file,path,line,position,dso,samples,hits,source");
	for (size_t i = 0; i < rows->count; i++) {
		const struct hot_line *line = &rows->lines[i];
		const struct site *site = &line->site;
		table_name(&table, site_function(site));
		add_file_cells(&table, site->frame);
		table_number(&table, "%.0f", known(site->frame ? site->frame->line : 0));
		table_name(&table, site_position(&sources.arena, site));
		table_name(&table, site->module->name);
		table_count(&table, line->samples);
		table_number(&table, "%.6f", line->hits);
		table_name(&table, source_text_line(&sources, site->module, site->frame));
	}
	table_print(&table, out);
}

static void lines_text(const struct view *view, const struct hot_lines *rows, struct output *out)
{
	CLEANUP(source_text_free) struct source_text sources = {0};
	const char **texts = ARENA_NEW(&sources.arena, const char *, rows->count);
	bool has_source = false;
	for (size_t i = 0; i < rows->count; i++) {
		const struct site *site = &rows->lines[i].site;
		texts[i] = source_text_line(&sources, site->module, site->frame);
		has_source |= texts[i] && (!out->width || out->width >= WIDTH_FOR_SOURCE);
	}

	CLEANUP(table_free) struct table table = {0};
	add_figure_column(&table, "Hits");
	add_figure_column(&table, "Samples");
	add_name_column(&table, "Source:Line", 22, false);
	add_name_column(&table, "Function", 20, false);
	add_name_column(&table, "Shared Object", 13, false);
	if (has_source)
		add_name_column(&table, "Source", 30, true);
	for (size_t i = 0; i < rows->count; i++) {
		const struct hot_line *line = &rows->lines[i];
		table_number(&table, "%.2f%%", line->hits);
		table_count(&table, line->samples);
		table_name(&table, site_position(&sources.arena, &line->site));
		add_symbol(&table, site_function(&line->site), has_source ? 110 : 56, out);
		table_name(&table, line->site.module->name);
		if (has_source) {
			table_name(&table, texts[i]);
			table_style(&table, STYLE_DIM);
		}
	}
	print_run_heading(view, out);
	print_text_table(&table, rows->count, rows->selected, "line", out);
}

void report_lines(const struct report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct hot_lines rows = hot_lines(&arena, report->view, &report->selection);
	if (out->format == FORMAT_JSON)
		lines_json(report->view, &rows, out);
	else if (out->format == FORMAT_CSV)
		lines_csv(&rows, out);
	else
		lines_text(report->view, &rows, out);
}

/* What perf's "Avg Cycles%" is a share of: the sum of all blocks' means. */
static double sum_of_mean_cycles(const struct view *view)
{
	double sum = 0;
	for (size_t i = 0; i < view->block_count; i++)
		if (view->blocks[i].range.cycles.count)
			sum += timing_mean(&view->blocks[i].range.cycles);
	return sum;
}

static void blocks_json(const struct view *view, struct hot_rows rows, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = run_document_open(view, out);
	field_list(doc, "blocks");
	for (size_t i = 0; i < rows.count; i++) {
		struct members block = {&rows.indices[i], 1, view->blocks[rows.indices[i]].amount};
		field_block(doc, NULL, view, &block, NULL);
	}
}

static void blocks_csv(const struct view *view, struct hot_rows rows, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	CLEANUP(table_free) struct table table = {0};
	table_add_columns(&table,
			  "symbol,dso,start,end,start_address,end_address,count,hits,cycles,"
			  "sampled_cycles,total_cycles,avg_cycles_share,instructions,ipc,"
			  "basic_blocks,branch_type");
	double all_means = sum_of_mean_cycles(view);
	for (size_t i = 0; i < rows.count; i++) {
		const struct view_block *block = &view->blocks[rows.indices[i]];
		const struct range *range = &block->range;
		struct site start = site_of_start(block), end = site_of_end(block);
		table_name(&table, block_symbol(block));
		table_name(&table, block->module->name);
		table_name(&table, site_position(&arena, &start));
		table_name(&table, site_position(&arena, &end));
		table_printf(&table, "0x%" PRIx64, range->start.address);
		table_printf(&table, "0x%" PRIx64, range->end);
		table_count(&table, range->count);
		table_number(&table, "%.6f", block->amount.hits);
		table_number(&table, "%.6f", timing_mean(&range->cycles));
		table_number(&table, "%.6f", block->sampled_cycles);
		table_number(&table, "%.0f", known(range->cycles.sum));
		table_number(&table, "%.6f", 100 * timing_mean(&range->cycles) / all_means);
		table_number(&table, "%.0f", known(range->instructions));
		table_number(&table, "%.6f", block_ipc(block));
		table_number(&table, "%.0f", known(block_basic_blocks(view, block)));
		table_name(&table, branch_type_name(range->kind, range->backward));
	}
	table_print(&table, out);
}

/* "[div.c:39 -> div.c:42]". A terminal gets "[long_name.c:39 -> :42]" in place of a cut name. */
static const char *range_text(struct arena *arena, const struct view_block *block,
			      const struct output *out)
{
	struct site start = site_of_start(block), end = site_of_end(block);
	const char *from = site_position(arena, &start), *to = site_position(arena, &end);
	size_t room = output_room(out, BESIDE_RANGE, RANGE_WIDTH) - strlen("[ -> ]");
	if (strlen(from) + strlen(to) > room) {
		const char *tail = strrchr(to, end.frame ? ':' : '+');
		if (tail && strncmp(from, to, (size_t)(tail - to) + 1) == 0)
			to = tail;
		from = output_shortened(arena, from, room - MIN(strlen(to), room / 2));
		to = output_shortened(arena, to, room - output_width_of(from));
	}
	return arena_printf(arena, "[%s -> %s]", from, to);
}

static void add_block_row(struct table *table, const struct view *view,
			  const struct view_block *block, double all_means,
			  const struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct range *range = &block->range;
	table_number(table, "%.2f%%", block->amount.hits);
	table_number(table, "%.2f%%", block->sampled_cycles);
	table_printf(table, "%s", short_count(&arena, known(range->cycles.sum)));
	table_number(table, "%.2f%%", 100 * timing_mean(&range->cycles) / all_means);
	table_number(table, "%.1f", timing_mean(&range->cycles));
	table_count(table, range->count);
	table_number(table, "%.0f", known(range->instructions));
	table_number(table, "%.2f", block_ipc(block));
	table_number(table, "%.0f", known(block_basic_blocks(view, block)));
	table_name(table, range_text(&arena, block, out));
	add_symbol(table, block->function ? block->function->display : NULL, 130, out);
	table_name(table, block->module->name);
}

static void blocks_text(const struct view *view, struct hot_rows rows, struct output *out)
{
	static const char *const figures[] = {
		"Hits",	       "Sampled Cycles%", "Sampled Cycles", "Avg Cycles%",
		"Avg Cycles",  "Count",		  "Instructions",   "IPC",
		"Basic Blocks"};
	CLEANUP(table_free) struct table table = {0};
	for (size_t i = 0; i < ARRAY_COUNT(figures); i++)
		add_figure_column(&table, figures[i]);
	add_name_column(&table, "[Program Block Range]", RANGE_WIDTH, true);
	add_name_column(&table, "Symbol", 18, true);
	add_name_column(&table, "Shared Object", 10, true);
	double all_means = sum_of_mean_cycles(view);
	for (size_t i = 0; i < rows.count; i++)
		add_block_row(&table, view, &view->blocks[rows.indices[i]], all_means, out);
	print_run_heading(view, out);
	print_cycles_note(view, out);
	print_text_table(&table, rows.count, rows.selected, "block", out);
}

void report_blocks(const struct report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct hot_rows rows = hot_blocks(&arena, report->view, &report->selection);
	if (out->format == FORMAT_JSON)
		blocks_json(report->view, rows, out);
	else if (out->format == FORMAT_CSV)
		blocks_csv(report->view, rows, out);
	else
		blocks_text(report->view, rows, out);
}
