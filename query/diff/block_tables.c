/* The two text tables of a comparison of blocks. */
#include "query/diff/block_tables.h"

#include <math.h>
#include <string.h>

enum { NARROWEST_END = 14, NARROWEST_DSO = 13, NARROWEST_SYMBOL = 20 };
/* The width of all else on the line that has a range, in each of the two tables. */
enum { BESIDE_RANGE_OF_SHARES = 12, BESIDE_RANGE_OF_CYCLES = 51 };

/* A table of one later run stands under a line that names it, and needs no indices. */
static size_t runs_shown(const struct block_table *source)
{
	return source->to - source->from + 1;
}

static void add_column(struct table *table, const struct block_table *source, const char *title,
		       enum align align, size_t run)
{
	diff_add_run_column(table, (struct column){.title = title, .align = align}, run,
			    runs_shown(source));
}

/* Sightings stand in for cycles where a run has none. */
static bool shows_counts(const struct block_table *source)
{
	bool all_timed = source->comparison->views[0]->has_cycles;
	for (size_t run = source->from; run < source->to; run++)
		all_timed &= source->comparison->views[run]->has_cycles;
	return !all_timed;
}

static void add_count(struct table *table, const struct block_side *side)
{
	table_number(table, "%.0f", side->block ? (double)side->amount->count : NAN);
}

/* Each end is shortened by itself, so that both keep their line numbers. A `width` of 0 is any. */
static const char *end_of_range(struct arena *arena, struct site site, size_t width)
{
	const char *position = site_position(arena, &site);
	return width ? output_shortened(arena, position, width) : position;
}

static size_t end_width(const struct block_table *source, size_t beside)
{
	return source->width ? (MAX(source->width, beside + 2 * NARROWEST_END) - beside) / 2 : 0;
}

static const char *range_of(struct arena *arena, const struct view_block *block, size_t width)
{
	return arena_printf(arena, "[%s -> %s]", end_of_range(arena, site_of_start(block), width),
			    end_of_range(arena, site_of_end(block), width));
}

/* The block of the first run that has the row. */
static const struct view_block *first_block(const struct block_table *source,
					    const struct comparison_row *row)
{
	const struct view_block *block = NULL;
	for (size_t run = 0; !block; run++)
		block = block_side_of(source->comparison, row, run).block;
	return block;
}

/* A later run's block, or NULL unless its range reads differently there. */
static const struct view_block *shifted_block(const struct block_table *source,
					      const struct comparison_row *row, size_t run)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct view_block *block = block_side_of(source->comparison, row, run).block;
	const char *first = range_of(&arena, first_block(source, row), 0);
	return block && strcmp(range_of(&arena, block, 0), first) != 0 ? block : NULL;
}

/* Separated fields keep their numbers whatever the rows hold. */
static bool shows_later_ranges(const struct block_table *source)
{
	for (size_t i = 0; i < source->rows->count; i++)
		for (size_t run = source->from; run < source->to; run++)
			if (shifted_block(source, source->rows->items[i], run))
				return true;
	return source->layout->separator != NULL;
}

static void add_later_range_columns(struct table *table, const struct block_table *source)
{
	for (size_t run = source->from; run < source->to; run++)
		add_column(table, source, "New Stream Range", ALIGN_LEFT, run);
}

/* A terminal's cell is left blank, since a line that holds nothing else is then left out. */
static void add_later_ranges(struct table *table, const struct block_table *source,
			     const struct comparison_row *row, size_t width)
{
	for (size_t run = source->from; run < source->to; run++) {
		const struct view_block *block = shifted_block(source, row, run);
		table_name(table, block		  ? range_of(&table->arena, block, width)
				  : source->width ? ""
						  : NULL);
	}
}

static void add_name_columns(struct table *table)
{
	table_add_column(table, (struct column){"Shared Object", ALIGN_LEFT, NARROWEST_DSO, false});
	table_add_column(table, (struct column){"Symbol", ALIGN_LEFT, NARROWEST_SYMBOL, false});
}

static void add_shares(struct table *table, const struct block_side *side)
{
	table_number(table, "%.2f%%", side ? side->sampled_cycles : NAN);
	table_number(table, "%.0f", side ? timing_mean(&side->amount->cycles) : NAN);
}

/* The diff column and the two after it, which hold the values that no difference stands for. */
static void add_share_diff(struct table *table, const struct block_side *before,
			   const struct block_side *after, enum pair_status status)
{
	double share = after->sampled_cycles - before->sampled_cycles;
	double cycles = diff_cycles_change(before->amount, after->amount);
	bool stands_alone = after->block && (!before->block || status == PAIR_CHANGED);
	if (stands_alone) {
		table_printf(table, before->block ? "[block changed in new stream]"
						  : "[block not in old stream]");
		table_style(table, before->block ? STYLE_CHANGED : STYLE_PLAIN);
	} else if (before->block && !after->block) {
		table_printf(table, "[block not in new stream]");
	} else if (isnan(share) || isnan(cycles)) {
		table_name(table, NULL);
	} else {
		/* As a name, so that a comma chosen as the separator is replaced in it. */
		table_name(table, arena_printf(&table->arena, "%.2f%%, %4.0f",
					       diff_plain_zero(share), cycles));
	}
	add_shares(table, stands_alone ? after : NULL);
}

static void add_share_columns(struct table *table, const struct block_table *source, bool counts)
{
	add_column(table, source, "Sampled Cycles%", ALIGN_RIGHT, 0);
	add_column(table, source, "Avg Cycles", ALIGN_RIGHT, 0);
	for (size_t run = source->from; run < source->to; run++) {
		add_column(table, source, "New Stream Diff(cycles%,cycles)", ALIGN_RIGHT, run);
		add_column(table, source, "New Stream Sampled Cycles%", ALIGN_RIGHT, run);
		add_column(table, source, "New Stream Avg Cycles", ALIGN_RIGHT, run);
	}
	if (counts)
		add_column(table, source, "Count", ALIGN_RIGHT, 0);
	for (size_t run = source->from; run < source->to; run++) {
		if (counts)
			add_column(table, source, "New Stream Count", ALIGN_RIGHT, run);
		add_column(table, source, "Verdict", ALIGN_LEFT, run);
	}
}

static void add_share_cells(struct table *table, const struct block_table *source,
			    const struct comparison_row *row, bool counts)
{
	struct block_side before = block_side_of(source->comparison, row, 0);
	add_shares(table, &before);
	for (size_t run = source->from; run < source->to; run++) {
		struct block_side after = block_side_of(source->comparison, row, run);
		add_share_diff(table, &before, &after, row->cells[run].status);
	}
	if (counts)
		add_count(table, &before);
	for (size_t run = source->from; run < source->to; run++) {
		struct block_side after = block_side_of(source->comparison, row, run);
		if (counts)
			add_count(table, &after);
		diff_add_verdict(table, diff_row_verdict(row, run));
	}
}

static void add_hits_diff(struct table *table, const struct comparison_row *row, size_t run)
{
	double change = row->cells[run].members.amount.hits - row->cells[0].members.amount.hits;
	table_number(table, "%+.2f", diff_row_verdict(row, run) ? diff_plain_zero(change) : NAN);
}

void block_table_of_shares(const struct block_table *source, struct table *table)
{
	bool counts = shows_counts(source), later_ranges = shows_later_ranges(source);
	size_t width = end_width(source, BESIDE_RANGE_OF_SHARES);
	add_share_columns(table, source, counts);
	table_add_column(table,
			 (struct column){.title = "[Program Block Range]", .may_wrap = true});
	if (later_ranges)
		add_later_range_columns(table, source);
	for (size_t run = source->from; run < source->to; run++)
		diff_add_run_column(table, (struct column){"Hits Diff", ALIGN_RIGHT, 0, true}, run,
				    runs_shown(source));
	table_add_column(table, (struct column){"Function Hits", ALIGN_RIGHT, 0, false});
	add_name_columns(table);

	for (size_t i = 0; i < source->rows->count; i++) {
		const struct comparison_row *row = source->rows->items[i];
		struct block_owner owner = block_owner_of(source->comparison, row);
		add_share_cells(table, source, row, counts);
		table_name(table, range_of(&table->arena, first_block(source, row), width));
		if (later_ranges)
			add_later_ranges(table, source, row, width);
		for (size_t run = source->from; run < source->to; run++)
			add_hits_diff(table, row, run);
		table_number(table, "%.2f%%", owner.hits);
		table_name(table, owner.dso);
		table_name(table, owner.display);
	}
}

/* A bar for each bucket, as high as its share of the fullest. An empty bucket is a dot. */
static const char *histogram_text(struct arena *arena, const uint64_t *histogram)
{
	static const char *const bars[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	const uint64_t levels = ARRAY_COUNT(bars) - 1;
	uint64_t fullest = 0;
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		fullest = MAX(fullest, histogram[i]);
	if (!fullest)
		return NULL;
	CLEANUP(buffer_free) struct buffer text = {0};
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		buffer_add_text(&text, bars[(histogram[i] * levels + fullest - 1) / fullest]);
	return arena_strdup(arena, buffer_text(&text));
}

static void add_spread_columns(struct table *table, const struct block_table *source, size_t run)
{
	size_t count = runs_shown(source);
	diff_add_run_column(
		table, (struct column){run ? "New Stddev" : "Stddev", ALIGN_RIGHT, 0, run == 0},
		run, count);
	diff_add_run_column(table, (struct column){run ? "New Hist" : "Hist", ALIGN_LEFT, 0, false},
			    run, count);
}

static void add_spread(struct table *table, const struct block_table *source,
		       const struct comparison_row *row, size_t run)
{
	struct block_side side = block_side_of(source->comparison, row, run);
	table_number(table, "±%.1f", sqrt(timing_variance(&side.amount->cycles)));
	table_name(table, histogram_text(&table->arena, side.histogram));
}

static void add_cycle_columns(struct table *table, const struct block_table *source, bool counts)
{
	add_column(table, source, "Avg Cycles", ALIGN_RIGHT, 0);
	if (counts)
		add_column(table, source, "Count", ALIGN_RIGHT, 0);
	for (size_t run = source->from; run < source->to; run++) {
		add_column(table, source, "New Avg Cycles", ALIGN_RIGHT, run);
		if (counts)
			add_column(table, source, "New Count", ALIGN_RIGHT, run);
		add_column(table, source, "Cycles Diff", ALIGN_RIGHT, run);
		add_column(table, source, "Verdict", ALIGN_LEFT, run);
	}
	if (!source->layout->histograms)
		return;
	add_spread_columns(table, source, 0);
	for (size_t run = source->from; run < source->to; run++)
		add_spread_columns(table, source, run);
}

static void add_cycles_diff(struct table *table, const struct block_side *before,
			    const struct block_side *after, const struct comparison_cell *cell)
{
	double change = diff_cycles_change(before->amount, after->amount);
	const char *figure = isnan(change) ? "-" : arena_printf(&table->arena, "%+.0f", change);
	if (!before->block != !after->block)
		table_printf(table, before->block ? "old only" : "new only");
	else
		table_printf(table, "%s%s", cell->status == PAIR_CHANGED ? "changed " : "", figure);
	if (cell->verdict.cycles_differ)
		table_style(table, change > 0 ? STYLE_WORSE : STYLE_BETTER);
}

static void add_cycle_cells(struct table *table, const struct block_table *source,
			    const struct comparison_row *row, bool counts)
{
	struct block_side before = block_side_of(source->comparison, row, 0);
	table_number(table, "%.0f", timing_mean(&before.amount->cycles));
	if (counts)
		add_count(table, &before);
	for (size_t run = source->from; run < source->to; run++) {
		struct block_side after = block_side_of(source->comparison, row, run);
		table_number(table, "%.0f", timing_mean(&after.amount->cycles));
		if (counts)
			add_count(table, &after);
		add_cycles_diff(table, &before, &after, &row->cells[run]);
		diff_add_verdict(table, diff_row_verdict(row, run));
	}
	if (!source->layout->histograms)
		return;
	add_spread(table, source, row, 0);
	for (size_t run = source->from; run < source->to; run++)
		add_spread(table, source, row, run);
}

/* With a separator every row names its function, since a script reads a line at a time. */
const char *const *block_table_of_cycles(const struct block_table *source, struct table *table)
{
	bool counts = shows_counts(source), later_ranges = shows_later_ranges(source);
	bool flat = source->layout->separator != NULL;
	size_t width = end_width(source, BESIDE_RANGE_OF_CYCLES);
	if (flat)
		table_add_column(table, (struct column){.title = "Function Hits"});
	table_add_column(table, (struct column){.title = "[Program Block Range]"});
	add_cycle_columns(table, source, counts);
	if (later_ranges)
		add_later_range_columns(table, source);
	if (flat)
		add_name_columns(table);

	const char **headings = ARENA_NEW(&table->arena, const char *, source->rows->count);
	struct block_owner previous = {0};
	for (size_t i = 0; i < source->rows->count; i++) {
		const struct comparison_row *row = source->rows->items[i];
		struct block_owner owner = block_owner_of(source->comparison, row);
		if (!block_owners_equal(&owner, &previous))
			headings[i] = arena_printf(&table->arena, "%.2f%% %s (%s)", owner.hits,
						   owner.display, owner.dso);
		previous = owner;
		if (flat)
			table_number(table, "%.2f%%", owner.hits);
		table_name(table, range_of(&table->arena, first_block(source, row), width));
		add_cycle_cells(table, source, row, counts);
		if (later_ranges)
			add_later_ranges(table, source, row, width);
		if (flat) {
			table_name(table, owner.dso);
			table_name(table, owner.display);
		}
	}
	return headings;
}
