/* Prints a comparison of chains. */
#include "query/diff/streams.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "query/diff/chain_columns.h"
#include "query/diff/paired_rows.h"
#include "query/print/short_name.h"
#include "query/print/wording.h"

enum { MOST_MOVERS = 5, MOST_EDITS = 8, MOST_IDS = 3, SHORTEST_CUT = 16 };
enum { BESIDE_MOVER = 46 };  /* the width of all that comes before a mover's site */
enum { NOTABLE_CHANGE = 1 }; /* in percent of a run */

enum section {
	SECTION_MATCHED,
	SECTION_CHANGED,
	SECTION_OLD_ONLY,
	SECTION_NEW_ONLY,
	SECTION_COUNT
};

static const char *const section_titles[SECTION_COUNT] = {
	"Matched hot streams",
	"Hot streams with changed source (*)",
	"Hot streams in old perf data only",
	"Hot streams in new perf data only",
};

struct streams_printer {
	struct comparison *comparison;
	const struct diff_layout *layout;
	struct output *out;
	row_vec shown; /* the movers, then each section's rows */
	size_t mover_count, section_ends[SECTION_COUNT], left_out[SECTION_COUNT];
	struct arena arena;
};

/* A row that one later run has and another lacks is still a pair. */
static enum section section_of(const struct comparison_row *row)
{
	if (!row->in_first)
		return SECTION_NEW_ONLY;
	if (!row->in_later)
		return SECTION_OLD_ONLY;
	return row->is_changed ? SECTION_CHANGED : SECTION_MATCHED;
}

/* A row goes by its id in the last run that has it. */
static size_t naming_run(const struct comparison *comparison, const struct comparison_row *row)
{
	size_t run = comparison->run_count - 1;
	while (run && !row->cells[run].members.count)
		run--;
	return run;
}

static uint64_t row_id(const struct comparison *comparison, const struct comparison_row *row)
{
	size_t run = naming_run(comparison, row);
	return cell_chain(comparison->views[run], &row->cells[run])->id;
}

/* "hits +7.12, cycles +9" */
static const char *change_text(struct arena *arena, const struct comparison_row *row, size_t run)
{
	const struct amount *before = &row->cells[0].members.amount;
	const struct amount *after = &row->cells[run].members.amount;
	double hits = diff_plain_zero(after->hits - before->hits),
	       cycles = diff_cycles_change(before, after);
	if (isnan(cycles))
		return arena_printf(arena, "hits %+.2f", hits);
	return arena_printf(arena, "hits %+.2f, cycles %+.0f", hits, cycles);
}

/* Prints `lead`, the change and its verdict, which moves to the next line if room is short. */
static void print_change(struct streams_printer *printer, const char *lead,
			 const struct comparison_row *row, size_t run)
{
	struct output *out = printer->out;
	const struct verdict *verdict = &row->cells[run].verdict;
	const char *change = change_text(&printer->arena, row, run);
	const char *phrase = verdict_phrase(verdict->kind);
	size_t width = strlen(lead) + strlen(change) + strlen(phrase) + strlen("    ()");
	output_printf(out, "%s  %s%s", lead, change,
		      out->width && width > out->width ? "\n    " : "  ");
	output_styled(out, diff_verdict_style(verdict), "(%s)", phrase);
	output_end_line(out);
}

/* Prints `text` after `lead`, shortened to what is left of the line. */
static void print_fitted(struct output *out, enum style style, const char *lead, const char *text)
{
	output_printf(out, "%s", lead);
	output_within(out, style, text, output_room(out, output_width_of(lead), SHORTEST_CUT));
	output_end_line(out);
}

/* "    " or, with three or more runs, "    [1] ". */
static const char *note_lead(struct streams_printer *printer, size_t run)
{
	return printer->comparison->run_count > 2 ? arena_printf(&printer->arena, "    [%zu] ", run)
						  : "    ";
}

static const char *edit_position(struct arena *arena, const struct edited_line *edit)
{
	return arena_printf(arena, "%s%s%s:%" PRIu32, edit->function ? edit->function : "",
			    edit->function ? " " : "", path_base_name(edit->file), edit->line);
}

/* A line of source on one line of a report: no indent, and single spaces. */
static const char *squeezed(struct arena *arena, const char *text)
{
	static const char blanks[] = " \t\r\n\f\v";
	char *copy = arena_strdup(arena, text), *end = copy;
	for (text += strspn(text, blanks); *text;) {
		size_t skipped = strspn(text, blanks);
		if (!skipped)
			*end++ = *text++;
		else if (*(text += skipped))
			*end++ = ' ';
	}
	*end = '\0';
	return copy;
}

static void print_edit(struct streams_printer *printer, size_t run, const struct edited_line *edit)
{
	struct arena *arena = &printer->arena;
	const char *lead = arena_printf(arena, "%s* %s %s:%" PRIu32 "  ", note_lead(printer, run),
					edit->side == SIDE_OLD ? "old" : "new",
					path_base_name(edit->file), edit->line);
	if (edit->text)
		print_fitted(printer->out, STYLE_CHANGED, lead, squeezed(arena, edit->text));
	else
		print_fitted(printer->out, STYLE_DIM, lead,
			     edit->function ? arena_printf(arena, "in %s", edit->function) : "");
}

/* Sites are only the ends of ranges, so an edit between them shows here alone. */
static void print_edits(struct streams_printer *printer, const struct comparison_cell *cell,
			size_t run)
{
	size_t hidden = 0;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		size_t shown = 0;
		for (size_t i = 0; i < cell->edit_count; i++) {
			if (cell->edits[i].side != side)
				continue;
			if (printer->layout->verbose || shown++ < MOST_EDITS / SIDE_COUNT)
				print_edit(printer, run, &cell->edits[i]);
			else
				hidden++;
		}
	}
	if (hidden)
		output_printf(printer->out, "%s* %zu more edited line%s; -v shows all\n",
			      note_lead(printer, run), hidden, plural(hidden));
}

/* Lists a run's chains in the row, unless the row's own id says it all. */
static void print_ids(struct streams_printer *printer, const struct comparison_row *row, size_t run)
{
	const struct comparison *comparison = printer->comparison;
	const struct members *members = &row->cells[run].members;
	const struct view_chain *chains = comparison->views[run]->chains;
	if (!members->count ||
	    (members->count == 1 && chains[members->indices[0]].id == row_id(comparison, row)))
		return;
	CLEANUP(buffer_free) struct buffer ids = {0};
	size_t shown = printer->layout->verbose ? members->count : MIN(members->count, MOST_IDS);
	for (size_t i = 0; i < shown; i++)
		buffer_printf(&ids, " %016" PRIx64, chains[members->indices[i]].id);
	if (shown < members->count)
		buffer_printf(&ids, " and %zu more", members->count - shown);
	const char *side = comparison->run_count > 2 ? "" : run ? "new " : "old ";
	output_paragraph(printer->out, note_lead(printer, run), "%sid%s:%s", side,
			 plural(members->count), buffer_text(&ids));
}

/* Hits are shares, which move when other chains do. This is the figure that the verdict is on. */
static void print_growth(struct streams_printer *printer, const struct comparison_row *row,
			 size_t run)
{
	const struct verdict *verdict = &row->cells[run].verdict;
	double change = row->cells[run].members.amount.hits - row->cells[0].members.amount.hits;
	if (!verdict->significant && fabs(change) < NOTABLE_CHANGE)
		return;
	double before = timing_mean(&row->cells[0].members.amount.cycles);
	double after = timing_mean(&row->cells[run].members.amount.cycles);
	const char *cycles =
		verdict->cycles_differ
			? arena_printf(&printer->arena, "; %.1f -> %.1f cycles", before, after)
			: "";
	output_paragraph(printer->out, note_lead(printer, run),
			 "growth: %+.2f%% of the old run's total%s",
			 diff_plain_zero(verdict->growth), cycles);
}

static void print_row(struct streams_printer *printer, const struct comparison_row *row,
		      bool is_pair, size_t number)
{
	const struct comparison *comparison = printer->comparison;
	size_t count = comparison->run_count;
	const char *lead = arena_printf(&printer->arena, "hot chain %s%zu: %016" PRIx64,
					is_pair ? "pair " : "", number, row_id(comparison, row));
	if (count == 2)
		print_change(printer, lead, row, 1);
	else
		output_printf(printer->out, "%s\n", lead);
	for (size_t run = 1; count > 2 && run < count; run++)
		if (diff_row_verdict(row, run))
			print_change(printer, arena_printf(&printer->arena, "    [%zu]", run), row,
				     run);
	chain_columns_print(comparison, row, printer->layout->verbose, printer->out);
	for (size_t run = 1; run < count; run++) {
		print_edits(printer, &row->cells[run], run);
		print_growth(printer, row, run);
	}
	for (size_t run = 0; run < count; run++)
		print_ids(printer, row, run);
	output_end_line(printer->out);
	arena_free(&printer->arena);
}

static void choose_section(struct streams_printer *printer, const row_vec *all,
			   enum section section)
{
	AUTO_FREE row_vec rows = {0};
	vec_for_each(row, all)
		if (section_of(*row) == section)
			vec_push(&rows, *row);
	printer->left_out[section] = diff_cut_rows(&rows, printer->layout);
	vec_for_each(row, &rows)
		vec_push(&printer->shown, *row);
	printer->section_ends[section] = printer->shown.count;
}

static struct error *print_section(struct streams_printer *printer, enum section section)
{
	output_styled(printer->out, STYLE_HEADING, "[ %s ]", section_titles[section]);
	output_printf(printer->out, "\n\n");
	size_t start = section ? printer->section_ends[section - 1] : printer->mover_count;
	for (size_t i = start; i < printer->section_ends[section]; i++) {
		TRY(comparison_fill_from(printer->comparison, &printer->shown, i));
		print_row(printer, printer->shown.items[i], section <= SECTION_CHANGED,
			  i - start + 1);
	}
	if (printer->left_out[section]) {
		print_left_out(printer->left_out[section], "row", printer->out);
		output_end_line(printer->out);
	}
	return NULL;
}

/* Where to look first: an edited line, else the end of the chain's hottest range. */
static const char *landmark(struct streams_printer *printer, const struct comparison_row *row,
			    size_t run)
{
	const struct comparison_cell *cell = &row->cells[run];
	for (size_t i = 0; i < cell->edit_count; i++)
		if (cell->edits[i].side == SIDE_NEW)
			return arena_printf(&printer->arena, "%s*",
					    edit_position(&printer->arena, &cell->edits[i]));
	if (!cell->members.count)
		run = naming_run(printer->comparison, row);
	const struct view *view = printer->comparison->views[run];
	const struct view_path *path = cell_chain(view, &row->cells[run])->paths;
	const struct view_block *hottest = &view->blocks[path->blocks[0]];
	for (size_t i = 1; i < path->block_count; i++)
		if (view->blocks[path->blocks[i]].amount.events > hottest->amount.events)
			hottest = &view->blocks[path->blocks[i]];
	struct site site = site_of_end(hottest);
	return site_label(&printer->arena, &site);
}

static void add_mover(struct streams_printer *printer, const struct comparison_row *row,
		      struct table *table)
{
	const struct comparison *comparison = printer->comparison;
	size_t run = diff_telling_run(comparison, row);
	table_printf(table, "#   %016" PRIx64, row_id(comparison, row));
	if (comparison->run_count > 2)
		table_printf(table, "[%zu]", run);
	table_printf(table, "%+.2f",
		     diff_plain_zero(row->cells[run].members.amount.hits -
				     row->cells[0].members.amount.hits));
	diff_add_verdict(table, &row->cells[run].verdict);
	table_name(table, short_name(&printer->arena, landmark(printer, row, run),
				     output_room(printer->out, BESIDE_MOVER, 0)));
}

static size_t count_significant(const row_vec *rows)
{
	size_t count = 0;
	vec_for_each(row, rows)
		count += (*row)->significant;
	return count;
}

/* The significant rows that moved most, or if there is none, any. */
static void choose_movers(struct streams_printer *printer, const row_vec *rows)
{
	bool any_significant = count_significant(rows) > 0;
	vec_for_each(row, rows) {
		bool moved = any_significant ? (*row)->significant
					     : diff_plain_zero((*row)->change) != 0;
		if (moved && printer->shown.count < MOST_MOVERS)
			vec_push(&printer->shown, *row);
	}
	printer->mover_count = printer->shown.count;
}

static void print_movers(struct streams_printer *printer, const row_vec *rows)
{
	CLEANUP(table_free) struct table table = {.no_header = true};
	table_add_column(&table, (struct column){.title = "Id"});
	if (printer->comparison->run_count > 2)
		table_add_column(&table, (struct column){.title = "Run"});
	table_add_column(&table, (struct column){.title = "Hits", .align = ALIGN_RIGHT});
	table_add_column(&table, (struct column){.title = "Verdict"});
	table_add_column(&table, (struct column){.title = "Site", .min_width = SHORTEST_CUT});

	size_t significant = count_significant(rows), shown = printer->mover_count;
	for (size_t i = 0; i < shown; i++)
		add_mover(printer, printer->shown.items[i], &table);
	const char *movers = shown ? " Largest movers, in hits:" : "";
	if (significant)
		output_paragraph(printer->out, "# ", "%zu of %zu rows differ%s significantly.%s",
				 significant,
				 printer->layout->significant_only ? printer->comparison->rows.count
								   : rows->count,
				 significant == 1 ? "s" : "", movers);
	else
		output_paragraph(printer->out, "# ", "No row differs significantly.%s", movers);
	if (shown)
		table_print(&table, printer->out);
}

static void print_opening(struct streams_printer *printer, const row_vec *rows)
{
	const struct comparison *comparison = printer->comparison;
	diff_print_opening(comparison, printer->out);
	for (size_t run = 0; run < comparison->run_count; run++) {
		const struct view *view = comparison->views[run];
		if (view->unchained >= HIGH_UNCHAINED_PERCENT)
			output_paragraph(printer->out, "# ",
					 "%.1f%% of the hits of %s are in no chain; try --blocks.",
					 view->unchained, view->run->tag);
	}
	diff_print_missing_cycles(comparison, printer->out);
	output_printf(printer->out, "#\n");
	print_movers(printer, rows);
	output_end_line(printer->out);
}

static void streams_printer_free(struct streams_printer *printer)
{
	vec_free(&printer->shown);
	arena_free(&printer->arena);
}

static struct error *print_text(struct comparison *comparison, const row_vec *rows,
				const struct diff_layout *layout, struct output *out)
{
	CLEANUP(streams_printer_free)
	struct streams_printer printer = {.comparison = comparison, .layout = layout, .out = out};
	if (!layout->quiet)
		choose_movers(&printer, rows);
	for (enum section section = SECTION_MATCHED; section < SECTION_COUNT; section++)
		choose_section(&printer, rows, section);
	if (printer.shown.count)
		TRY(comparison_fill_from(comparison, &printer.shown, 0));
	if (!layout->quiet)
		print_opening(&printer, rows);
	for (enum section section = SECTION_MATCHED; section < SECTION_COUNT; section++)
		TRY(print_section(&printer, section));
	out->text.size--; /* the last section's blank line */
	return NULL;
}

struct error *diff_streams_print(struct comparison *comparison, const struct diff_layout *layout,
				 struct output *out)
{
	AUTO_FREE row_vec rows = {0};
	diff_gather_rows(comparison, layout, &rows);
	if (out->format == FORMAT_TEXT)
		return print_text(comparison, &rows, layout, out);
	diff_cut_rows(&rows, layout);
	CLEANUP(document_closep)
	struct document *doc =
		diff_open_rows(comparison, "id,ids,hits,cycles,executions,sites", NULL, out);
	for (size_t i = 0; i < rows.count; i++) {
		TRY(comparison_fill_from(comparison, &rows, i));
		field_object(doc, NULL);
		diff_row_fields(doc, comparison, rows.items[i]);
		field_end(doc);
	}
	return NULL;
}
