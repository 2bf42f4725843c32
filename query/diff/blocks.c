/* Prints a comparison of blocks. */
#include "query/diff/blocks.h"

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
			output_paragraph(out, "# ", "[%zu] %s against the baseline", run,
					 comparison->views[run]->run->tag);
		diff_print_table(&table, headings, layout, out);
	}
}

static void spread_fields(struct document *doc, const struct comparison *comparison,
			  const struct comparison_row *row)
{
	field_list(doc, "stddev");
	for (size_t run = 0; run < comparison->run_count; run++) {
		struct block_side side = block_side_of(comparison, row, run);
		field_number(doc, NULL, sqrt(timing_variance(&side.amount->cycles)));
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

static void write_data(const struct comparison *comparison, const row_vec *rows,
		       const struct diff_layout *layout, struct output *out)
{
	static const char columns[] = "symbol,dso,start=start.position,end=end.position,"
				      "start_address,end_address,count,hits,cycles,sampled_cycles";
	CLEANUP(document_closep)
	struct document *doc =
		diff_open_rows(comparison, columns, "function_hits,stddev,histogram", out);
	vec_for_each(row, rows) {
		field_object(doc, NULL);
		diff_row_fields(doc, comparison, *row);
		field_list(doc, "function_hits");
		for (size_t run = 0; run < comparison->run_count; run++) {
			const struct view_block *block = block_side_of(comparison, *row, run).block;
			field_number(doc, NULL,
				     block ? block_function_hits(comparison->views[run], block)
					   : NAN);
		}
		field_end(doc);
		if (layout->histograms || document_is_table(doc))
			spread_fields(doc, comparison, *row);
		field_end(doc);
	}
}

struct error *diff_blocks_print(struct comparison *comparison, bool by_function,
				const struct diff_layout *layout, struct output *out)
{
	AUTO_FREE row_vec rows = {0};
	diff_gather_rows(comparison, layout, &rows);
	size_t left_out = diff_cut_rows(&rows, layout);
	TRY(comparison_fill(comparison, rows.items, rows.count));
	if (by_function)
		block_rows_group(comparison, &rows);

	if (out->format != FORMAT_TEXT) {
		write_data(comparison, &rows, layout, out);
		return NULL;
	}
	if (!layout->quiet)
		print_opening(comparison, layout, out);
	print_tables(comparison, &rows, by_function, layout, out);
	print_left_out(layout->quiet ? 0 : left_out, "row", out);
	return NULL;
}
