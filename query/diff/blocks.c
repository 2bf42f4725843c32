/* Prints a comparison of blocks. */
#include "query/diff/blocks.h"

#include <inttypes.h>
#include <math.h>

#include "query/diff/block_tables.h"
#include "query/print/wording.h"

static void print_opening(const struct comparison *comparison, const struct diff_layout *layout,
			  struct output *out)
{
	diff_print_opening(comparison, out);
	diff_print_missing_cycles(comparison, out);
	if (layout->histograms)
		output_paragraph(
			out, "# ",
			"Hist has a bar for 1 cycle, for up to 2, 4, 8 ... %d, and for more.",
			1 << (CYCLE_BUCKETS - 2));
	output_printf(out, "#\n");
}

/* No terminal is wide enough for several later runs, so there each gets a table of its own. */
static void print_tables(const struct comparison *comparison, const row_vec *rows, bool by_function,
			 const struct diff_layout *layout, struct output *out)
{
	size_t width = layout->separator ? 0 : out->width;
	size_t step = width ? 1 : comparison->run_count - 1;
	for (size_t run = 1; run < comparison->run_count; run += step) {
		struct block_table source = {comparison, rows, layout, run, run + step, width};
		CLEANUP(table_free) struct table table = {0};
		const char *const *headings = NULL;
		if (by_function)
			headings = block_table_of_cycles(&source, &table);
		else
			block_table_of_shares(&source, &table);
		if (run > 1)
			output_end_line(out);
		if (step + 1 < comparison->run_count && !layout->quiet)
			output_printf(out, "# [%zu] %s against the baseline\n", run,
				      comparison->views[run]->run->tag);
		diff_print_table(&table, headings, layout, out);
	}
}

struct json_context {
	const struct comparison *comparison;
	const struct diff_layout *layout;
};

static double stddev_of(const struct block_side *side)
{
	return sqrt(timing_variance(&side->amount->cycles));
}

static void spread_json(struct document *doc, const struct comparison *comparison,
			const struct comparison_row *row)
{
	field_list(doc, "stddev");
	for (size_t run = 0; run < comparison->run_count; run++) {
		struct block_side side = block_side_of(comparison, row, run);
		field_number(doc, NULL, stddev_of(&side));
	}
	field_end(doc);
	field_list(doc, "histogram");
	for (size_t run = 0; run < comparison->run_count; run++) {
		struct block_side side = block_side_of(comparison, row, run);
		if (!side.amount->cycles.count) {
			field_absent(doc, NULL);
			continue;
		}
		field_list(doc, NULL);
		for (size_t bucket = 0; bucket < CYCLE_BUCKETS; bucket++)
			field_count(doc, NULL, side.histogram[bucket]);
		field_end(doc);
	}
	field_end(doc);
}

static void extend_row_json(struct document *doc, const struct comparison_row *row,
			    const void *opaque)
{
	const struct json_context *context = opaque;
	const struct comparison *comparison = context->comparison;
	field_list(doc, "function_hits");
	for (size_t run = 0; run < comparison->run_count; run++) {
		const struct view_block *block = block_side_of(comparison, row, run).block;
		field_number(doc, NULL,
			     block ? block_function_hits(comparison->views[run], block) : NAN);
	}
	field_end(doc);
	if (context->layout->histograms)
		spread_json(doc, comparison, row);
}

static const char csv_titles[] = "symbol,dso,start,end,start_address,end_address,count,hits,cycles,"
				 "sampled_cycles,function_hits,stddev,histogram";
enum { CSV_TITLE_COUNT = 13 };

static void add_csv_block(struct table *table, const struct view *view,
			  const struct block_side *side)
{
	const struct view_block *block = side->block;
	if (!block) {
		for (size_t i = 0; i < CSV_TITLE_COUNT; i++)
			table_name(table, NULL);
		return;
	}
	struct site start = site_of_start(block), end = site_of_end(block);
	table_name(table, block_symbol(block));
	table_name(table, block->module->name);
	table_name(table, site_position(&table->arena, &start));
	table_name(table, site_position(&table->arena, &end));
	table_printf(table, "0x%" PRIx64, start.address);
	table_printf(table, "0x%" PRIx64, end.address);
	table_count(table, side->amount->count);
	table_number(table, "%.6f", side->amount->hits);
	table_number(table, "%.6f", timing_mean(&side->amount->cycles));
	table_number(table, "%.6f", side->sampled_cycles);
	table_number(table, "%.6f", block_function_hits(view, block));
	table_number(table, "%.6f", stddev_of(side));
	CLEANUP(buffer_free) struct buffer counts = {0};
	for (size_t i = 0; side->amount->cycles.count && i < CYCLE_BUCKETS; i++)
		buffer_printf(&counts, "%s%" PRIu64, i ? " " : "", side->histogram[i]);
	table_printf(table, "%s", buffer_text(&counts));
}

static void print_csv(const struct comparison *comparison, const row_vec *rows, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	diff_add_csv_row_columns(&table, comparison, csv_titles);
	for (size_t i = 0; i < rows->count; i++) {
		diff_add_csv_row_start(&table, comparison, rows->items[i]);
		for (size_t run = 0; run < comparison->run_count; run++) {
			struct block_side side = block_side_of(comparison, rows->items[i], run);
			add_csv_block(&table, comparison->views[run], &side);
		}
	}
	table_print(&table, out);
}

void diff_blocks_print(const struct comparison *comparison, bool by_function,
		       const struct diff_layout *layout, struct output *out)
{
	AUTO_FREE row_vec rows = {0};
	diff_gather_rows(comparison, layout, &rows);
	block_rows_sort(comparison, &rows);
	size_t left_out = diff_cut_rows(&rows, layout);
	if (by_function)
		block_rows_group(comparison, &rows);

	if (out->format == FORMAT_JSON) {
		struct json_context context = {comparison, layout};
		diff_print_json(comparison, &rows,
				&(struct row_extension){extend_row_json, &context}, out);
	} else if (out->format == FORMAT_CSV) {
		print_csv(comparison, &rows, out);
	} else {
		if (!layout->quiet)
			print_opening(comparison, layout, out);
		print_tables(comparison, &rows, by_function, layout, out);
		print_left_out(layout->quiet ? 0 : left_out, "row", out);
	}
}
