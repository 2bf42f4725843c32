/* Prints one run's hot functions, source lines and blocks. */
#include <math.h>
#include <string.h>

#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/report/report.h"
#include "query/view/hot_rows.h"
#include "query/view/source_text.h"

enum { RANGE_WIDTH = 42, BESIDE_RANGE = 118, WIDTH_FOR_SOURCE = 120 };

/* In text, a table stands between the run's heading and a note on what was left out. */
struct report_table {
	const char *key, *noun, *csv;
	const struct text_column *columns;
	size_t count, selected;
	bool shows_cycles;
};

static struct document *open_table(const struct view *view, const struct report_table *table,
				   struct output *out)
{
	if (out->format == FORMAT_TEXT) {
		print_run_heading(view, out);
		if (table->shows_cycles)
			print_cycles_note(view, out);
		if (table->count)
			output_end_line(out);
	}
	struct document *doc = run_document_open(view, out);
	field_rows(doc, table->key, table->csv, table->count ? table->columns : NULL);
	return doc;
}

static void close_table(struct document *doc, const struct report_table *table, struct output *out)
{
	document_close(doc);
	if (out->format == FORMAT_TEXT)
		print_cut_note(table->count, table->selected, table->noun, out);
}

void report_functions(const struct report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct view *view = report->view;
	struct hot_rows rows = hot_functions(&arena, view, &report->selection);
	bool has_chains = view->stack_mode == STACKS_ALL;
	const struct text_column columns[] = {
		{"hits", "Hits", .format = "%.2f%%"},
		{"samples", "Samples", .format = "%.0f"},
		{"unchained", "Unchained", .format = "%.2f%%", .hidden = !has_chains},
		{"dso", "Shared Object", .min_width = 13},
		{"symbol", "Symbol", .min_width = 24, .beside = 48},
		{0},
	};
	const struct report_table table = {
		"functions", "function", "symbol,linkage_name,dso,samples,hits,unchained",
		columns,     rows.count, rows.selected,
		false};
	struct document *doc = open_table(view, &table, out);
	for (size_t i = 0; i < rows.count; i++) {
		const struct view_function *function = &view->functions[rows.indices[i]];
		field_object(doc, NULL);
		field_name(doc, "symbol", function->display);
		field_name(doc, "linkage_name", function->symbol);
		field_name(doc, "dso", function->dso);
		field_whole(doc, "samples", function->amount.samples);
		field_number(doc, "hits", function->amount.hits);
		field_number(doc, "unchained",
			     has_chains ? hits_of(view, function->unchained) : NAN);
		field_end(doc);
	}
	close_table(doc, &table, out);
}

static void write_line(struct document *doc, const struct hot_line *line,
		       struct source_text *sources)
{
	const struct site *site = &line->site;
	field_object(doc, NULL);
	field_name(doc, "function", site_function(site));
	field_source_file(doc, site->frame ? site->frame->file : NULL);
	field_known(doc, "line", site->frame ? site->frame->line : 0);
	field_name(doc, "position", site_position(&sources->arena, site));
	field_name(doc, "dso", site->module->name);
	field_count(doc, "samples", line->samples);
	field_number(doc, "hits", line->hits);
	field_name(doc, "source", source_text_line(sources, site->module, site->frame));
	field_style(doc, STYLE_DIM);
	field_end(doc);
}

void report_lines(const struct report *report, struct output *out)
{
	CLEANUP(source_text_free) struct source_text sources = {0};
	struct hot_lines rows = hot_lines(&sources.arena, report->view, &report->selection);
	bool has_source = false, has_room = !out->width || out->width >= WIDTH_FOR_SOURCE;
	for (size_t i = 0; i < rows.count && has_room && !has_source; i++)
		has_source = source_text_line(&sources, rows.lines[i].site.module,
					      rows.lines[i].site.frame) != NULL;
	const struct text_column columns[] = {
		{"hits", "Hits", .format = "%.2f%%"},
		{"samples", "Samples", .format = "%.0f"},
		{"position", "Source:Line", .min_width = 22},
		{"function", "Function", .min_width = 20, .beside = has_source ? 110 : 56},
		{"dso", "Shared Object", .min_width = 13},
		{"source", "Source", .min_width = 30, .may_wrap = true, .hidden = !has_source},
		{0},
	};
	const struct report_table table = {
		"lines", "line",     "function,file,path,line,position,dso,samples,hits,source",
		columns, rows.count, rows.selected,
		false};
	struct document *doc = open_table(report->view, &table, out);
	for (size_t i = 0; i < rows.count; i++)
		write_line(doc, &rows.lines[i], &sources);
	close_table(doc, &table, out);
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

static void write_block(struct document *doc, const struct view *view, uint32_t index,
			double all_means, const struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct view_block *block = &view->blocks[index];
	const struct timing *cycles = &block->range.cycles;
	field_object(doc, NULL);
	block_fields(doc, view, &(struct members){&index, 1, block->amount}, NULL);
	if (document_is_table(doc)) {
		field_known(doc, "total_cycles", cycles->sum);
		field_number(doc, "avg_cycles_share", 100 * timing_mean(cycles) / all_means);
	}
	if (out->format == FORMAT_TEXT) {
		field_name(doc, "short_cycles",
			   short_count(&arena, cycles->sum ? (double)cycles->sum : NAN));
		field_name(doc, "range", range_text(&arena, block, out));
		field_name(doc, "function", block->function ? block->function->display : NULL);
	}
	field_end(doc);
}

void report_blocks(const struct report *report, struct output *out)
{
	static const char csv[] = "symbol,dso,start=start.position,end=end.position,start_address,"
				  "end_address,count,hits,cycles,sampled_cycles,total_cycles,"
				  "avg_cycles_share,instructions,ipc,basic_blocks,branch_type";
	static const struct text_column columns[] = {
		{"hits", "Hits", .format = "%.2f%%"},
		{"sampled_cycles", "Sampled Cycles%", .format = "%.2f%%"},
		{"short_cycles", "Sampled Cycles", .format = "%.0f"},
		{"avg_cycles_share", "Avg Cycles%", .format = "%.2f%%"},
		{"cycles", "Avg Cycles", .format = "%.1f"},
		{"count", "Count", .format = "%.0f"},
		{"instructions", "Instructions", .format = "%.0f"},
		{"ipc", "IPC", .format = "%.2f"},
		{"basic_blocks", "Basic Blocks", .format = "%.0f"},
		{"range", "[Program Block Range]", .min_width = RANGE_WIDTH, .may_wrap = true},
		{"function", "Symbol", .min_width = 18, .may_wrap = true, .beside = 130},
		{"dso", "Shared Object", .min_width = 10, .may_wrap = true},
		{0},
	};
	CLEANUP(arena_free) struct arena arena = {0};
	const struct view *view = report->view;
	struct hot_rows rows = hot_blocks(&arena, view, &report->selection);
	const struct report_table table = {"blocks",   "block",	      csv, columns,
					   rows.count, rows.selected, true};
	struct document *doc = open_table(view, &table, out);
	double all_means = sum_of_mean_cycles(view);
	for (size_t i = 0; i < rows.count; i++)
		write_block(doc, view, rows.indices[i], all_means, out);
	close_table(doc, &table, out);
}
