/* A history as a table with a bar for each run. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/history/render.h"
#include "query/print/short_name.h"
#include "query/print/table.h"

enum { MIN_BAR = 6, MAX_BAR = 50, UNLIMITED_BAR = 20 };

/* Which columns have something to say, and how much room the others leave the bar. */
struct history_layout {
	bool has_names, has_cycles, has_spread;
	double longest; /* the value of a full bar */
	size_t bar;
};

static const char *name_in(const struct history_row *row, struct arena *arena)
{
	const struct track_point *point = row->point;
	if (!point || point->keys[0].name)
		return point ? point->keys[0].name : NULL;
	if (point->key_count > 1)
		return arena_printf(arena, "%016" PRIx64 "+%zu", point->keys[0].key,
				    point->key_count - 1);
	return arena_printf(arena, "%016" PRIx64, point->keys[0].key);
}

static struct history_layout lay_out(const struct history *history, size_t width,
				     struct arena *arena)
{
	struct history_layout layout = {.has_names = !history->symbol};
	size_t tags = 3, names = 0;
	for (size_t i = 0; i < history->row_count; i++) {
		const struct history_row *row = &history->rows[i];
		tags = MAX(tags, output_width_of(row->tag));
		if (!row->point)
			continue;
		names = MAX(names, output_width_of(name_in(row, arena)));
		layout.has_names |= !text_equal(row->point->keys[0].name, history->symbol);
		layout.has_cycles |= !isnan(row->cycles);
		layout.has_spread |= row->recordings > 1;
		layout.longest = fmax(layout.longest, row->scaled);
	}
	/* The status, hits and scaled hits with their gaps, and the mark. */
	size_t used = tags + 29 + (layout.has_names ? names + 2 : 0) + (layout.has_cycles ? 8 : 0) +
		      (layout.has_spread ? 8 : 0) + 2;
	layout.bar = !width ? UNLIMITED_BAR : MIN(MAX(width - MIN(used, width), MIN_BAR), MAX_BAR);
	return layout;
}

static void add_columns(struct table *table, const struct history *history,
			const struct history_layout *layout)
{
	table_add_column(table, (struct column){.title = "Run", .min_width = 10});
	if (layout->has_names)
		table_add_column(
			table, history->symbol ? (struct column){.title = "Symbol", .min_width = 16}
					       : (struct column){.title = "Id"});
	table_add_column(table, (struct column){.title = "Status"});
	table_add_column(table, (struct column){.title = "Hits", .align = ALIGN_RIGHT});
	if (layout->has_spread)
		table_add_column(table, (struct column){.title = "Spread", .align = ALIGN_RIGHT});
	if (layout->has_cycles)
		table_add_column(table, (struct column){.title = "Cycles", .align = ALIGN_RIGHT});
	table_add_column(table, (struct column){.title = "Scaled", .align = ALIGN_RIGHT});
	table_add_column(table, (struct column){.title = "", .may_wrap = true});
}

static enum style style_of(const struct change_point *change)
{
	return !change ? STYLE_PLAIN : verdict_is_growth(change->kind) ? STYLE_WORSE : STYLE_BETTER;
}

static void add_bar(struct table *table, const struct history_row *row,
		    const struct history_layout *layout)
{
	CLEANUP(buffer_free) struct buffer bar = {0};
	if (row->scaled > 0) {
		long length = lround((double)layout->bar * row->scaled / layout->longest);
		buffer_add_repeated(&bar, '#', (size_t)MAX(length, 1));
	}
	if (row->change)
		buffer_add_text(&bar, bar.size ? " <" : "<");
	table_printf(table, "%s", buffer_text(&bar));
	table_style(table, style_of(row->change));
}

static void add_row(struct table *table, const struct history_row *row,
		    const struct history_layout *layout)
{
	table_name(table, row->tag);
	table_style(table, style_of(row->change));
	if (layout->has_names)
		table_name(table, name_in(row, &table->arena));
	table_name(table, history_status_name(row));
	table_style(table, !row->point				? STYLE_DIM
			   : row->point->status == PAIR_CHANGED ? STYLE_CHANGED
								: STYLE_PLAIN);
	table_number(table, "%.2f%%", row->point ? row->hits : NAN);
	if (layout->has_spread)
		table_number(table, "%.2f",
			     row->point && row->recordings > 1 ? row->highest - row->lowest : NAN);
	if (layout->has_cycles)
		table_number(table, "%.1f", row->cycles);
	table_number(table, "%.2f%%", row->point ? row->scaled : NAN);
	add_bar(table, row, layout);
}

static void print_heading(const struct history *history, const struct history_layout *layout,
			  struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	size_t room = output_room(out, strlen("# "), 1);
	if (history->symbol)
		output_paragraph(out, "# ", "Function %s in %s",
				 fold_templates(&arena, history->symbol, room), history->where);
	else
		output_paragraph(out, "# ", "Chain %016" PRIx64 ", as of %s: %s", history->id,
				 history->origin, fold_templates(&arena, history->where, room));
	output_paragraph(
		out, "# ",
		"Event '%s'. Scaled, and the bar: its events in percent of the first run's "
		"total (--scale %s).%s%s",
		history->event, scale_mode_name(history->scale),
		layout->has_spread ? " Spread: the most hits of a repeat less the fewest." : "",
		history->change_count ? " < marks a change point." : "");
	for (size_t i = 0; i < history->note_count; i++)
		output_paragraph(out, "# ", "%s", history->notes[i]);
	output_printf(out, "\n");
}

void history_text(const struct history *history, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	struct history_layout layout = lay_out(history, out->width, &table.arena);
	print_heading(history, &layout, out);
	add_columns(&table, history, &layout);
	for (size_t i = 0; i < history->row_count; i++)
		if (!history->rows[i].hidden)
			add_row(&table, &history->rows[i], &layout);
	table_print(&table, out);
	output_printf(out, "\n");
	size_t skipped = history->change_count - MIN(history->change_count, EXPLAINED_CHANGES);
	for (size_t i = skipped; i < history->change_count; i++) {
		const struct change_point *change = &history->changes[i];
		if (!history->findings[i].count)
			continue;
		output_paragraph(out, "",
				 "Behind the %s from %s to %s:", change_shape_name(change->shape),
				 history->rows[change->from].tag, history->rows[change->index].tag);
		print_findings(out, &history->findings[i]);
		output_end_line(out);
	}
	if (skipped)
		output_printf(out, "(%zu earlier change point%s marked above)\n", skipped,
			      skipped == 1 ? " is" : "s are");
	for (size_t i = skipped; i + !history->is_unstable < history->change_count; i++)
		output_paragraph(
			out, "", "%s",
			history_describe_change(history, &history->changes[i], &table.arena));
	output_paragraph(out, "", "%s", history_summary(history, &table.arena));
}
