/* Prints one run's hot chains. */
#include <inttypes.h>
#include <string.h>

#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/print/short_name.h"
#include "query/report/report.h"
#include "query/view/block_facts.h"
#include "query/view/hot_rows.h"

enum {
	INDENT = 4,
	ANNOTATION_WIDTH = 44, /* of a long one */
	NARROWEST_SITES = 44,  /* annotations get lines of their own before sites get narrower */
	MAX_SITES = 2 * CHAIN_MAX_RANGES,
};

/* One chain's lines of text, newest first. */
struct chain_lines {
	const char *figures;
	const char *labels[MAX_SITES], *annotations[MAX_SITES];
	size_t count;
};

static struct chain_lines chain_lines_of(struct arena *arena, const struct report *report,
					 const struct view_chain *chain, size_t room)
{
	const struct view *view = report->view;
	const struct view_path *path = &chain->paths[0];
	struct chain_lines lines = {.figures = chain_figures(arena, view, &chain->amount),
				    .count = MIN(2 * (size_t)path->block_count, MAX_SITES)};
	for (size_t i = 0; i < lines.count; i++) {
		struct site site = site_of_path(view, path, i);
		const struct view_block *block = path_block_of_site(view, path, i);
		lines.labels[i] = fold_templates(arena, site_label(arena, &site), room);
		lines.annotations[i] =
			report->verbose && i % 2 == 0 ? block_annotation(arena, view, block) : "";
	}
	return lines;
}

static size_t sites_width(const struct chain_lines *lines, const struct output *out)
{
	size_t widest = strlen(lines->figures), annotation = 0;
	for (size_t i = 0; i < lines->count; i++) {
		size_t width = output_width_of(lines->labels[i]);
		widest = MAX(widest, width);
		if (*lines->annotations[i])
			annotation = MAX(annotation, strlen(lines->annotations[i]) + 1);
	}
	size_t room = output_room(out, INDENT + annotation, 1);
	if (room < MIN(widest, NARROWEST_SITES))
		room = output_room(out, INDENT, 1);
	return MIN(widest, room);
}

/* Ends with `text` at the right edge of the sites, or past it if it is longer. */
static void print_flush_right(struct output *out, enum style style, const char *text, size_t width)
{
	output_styled(out, style, "%*s", (int)(INDENT + width), text);
	output_end_line(out);
}

static void print_sites(const struct chain_lines *lines, struct output *out)
{
	size_t width = sites_width(lines, out);
	print_flush_right(out, STYLE_PLAIN, lines->figures, width);
	output_printf(out, "%*s", INDENT, "");
	buffer_add_repeated(&out->text, '-', width);
	output_end_line(out);
	for (size_t i = 0; i < lines->count; i++) {
		const char *annotation = lines->annotations[i];
		bool fits = strlen(annotation) <= output_room(out, INDENT + width + 1, 0);
		output_printf(out, "%*s", INDENT, "");
		output_cell(out, STYLE_PLAIN, lines->labels[i], width, ALIGN_RIGHT);
		if (*annotation && fits)
			output_styled(out, STYLE_DIM, " %s", annotation);
		output_end_line(out);
		if (!fits)
			print_flush_right(out, STYLE_DIM, annotation, width);
	}
}

static void print_chain(const struct report *report, const struct view_chain *chain, size_t rank,
			struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const char *title = arena_printf(&arena, "hot chain %zu: %016" PRIx64, rank, chain->id);
	output_end_line(out);
	output_styled(out, STYLE_HEADING, "%s", title);
	output_printf(out, "  ");
	output_within(out, STYLE_DIM, chain_route(&arena, report->view, chain),
		      output_room(out, strlen(title) + 2, 8));
	output_end_line(out);
	size_t room = report->verbose ? output_room(out, ANNOTATION_WIDTH, NARROWEST_SITES)
				      : output_room(out, INDENT, 1);
	struct chain_lines lines = chain_lines_of(&arena, report, chain, room);
	print_sites(&lines, out);
}

static void print_text(const struct report *report, struct hot_rows rows, struct output *out)
{
	const struct view *view = report->view;
	print_run_heading(view, out);
	output_paragraph(out, "# ", "Newest branch first. Unchained: %.2f%%%s", view->unchained,
			 view->unchained < HIGH_UNCHAINED_PERCENT
				 ? "."
				 : ", which is high, so these chains miss much of the profile; "
				   "see --blocks and --functions.");
	print_cycles_note(view, out);
	for (size_t i = 0; i < rows.count; i++)
		print_chain(report, &view->chains[rows.indices[i]], i + 1, out);
	print_cut_note(rows.count, rows.selected, "chain", out);
}

static void write_data(const struct view *view, struct hot_rows rows, struct output *out)
{
	CLEANUP(document_closep) struct document *doc = run_document_open(view, out);
	field_number(doc, "unchained", view->unchained);
	field_rows(doc, "chains", "id,hits,cycles,executions,count,sites", NULL);
	for (size_t i = 0; i < rows.count; i++) {
		struct members chain = {&rows.indices[i], 1, view->chains[rows.indices[i]].amount};
		field_chain(doc, NULL, view, &chain, NULL);
	}
}

void report_stream(const struct report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct hot_rows rows = hot_chains(&arena, report->view, &report->selection);
	if (out->format == FORMAT_TEXT)
		print_text(report, rows, out);
	else
		write_data(report->view, rows, out);
}
