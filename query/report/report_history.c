/* Prints the branch histories that led to one run's hot lines, and its branch statistics. */
#include <math.h>
#include <string.h>

#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/print/short_name.h"
#include "query/report/branch_tree.h"
#include "query/report/report.h"

enum {
	PERCENT_WIDTH = 9,
	NARROWEST_LABEL = 24,
	/* Without -v, the text prunes a side branch with less of its line's hits than this. */
	SMALLEST_PERCENT_OF_LINE = 5,
};

#define SMALLEST_PRINTED 0.005

struct tree_printer {
	struct output *out;
	struct buffer margin; /* the bars of the forks that are open */
	double least_hits;
};

/* Starts a line with `hits`, unless that is NAN, and the bars. */
static void start_line(struct tree_printer *printer, double hits, const char *joint)
{
	if (isnan(hits))
		output_printf(printer->out, "%*s", PERCENT_WIDTH, "");
	else
		output_printf(printer->out, "%*.2f%%  ", PERCENT_WIDTH - 3, hits);
	output_styled(printer->out, STYLE_DIM, "%s%s", buffer_text(&printer->margin), joint);
}

static void continue_line(struct tree_printer *printer, const char *indent)
{
	output_end_line(printer->out);
	start_line(printer, NAN, indent);
}

/* "from -> to (annotation)", on as many lines as it takes. */
static void print_branch(struct tree_printer *printer, const struct branch_node *node)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct output *out = printer->out;
	const char *from = site_label(&arena, &node->from);
	const char *to = site_label_after(&arena, &node->to, &node->from);
	const char *annotation = branch_annotation(&arena, &node->facts);
	size_t room = output_room(out, PERCENT_WIDTH + printer->margin.size, NARROWEST_LABEL);

	from = fold_templates(&arena, from, room / 2);
	to = fold_templates(&arena, to, room / 2);

	output_within(out, STYLE_PLAIN, from, room);
	size_t used = output_width_of(from), target = strlen(" -> ") + output_width_of(to);
	if (used + target > room) {
		continue_line(printer, " ");
		used = 1;
	}
	output_printf(out, " -> ");
	output_within(out, STYLE_PLAIN, to, room - used - strlen(" -> "));
	if (*annotation) {
		if (used + target + 1 + strlen(annotation) > room)
			continue_line(printer, " ");
		output_styled(out, STYLE_DIM, " %s", annotation);
	}
	output_end_line(out);
}

static void print_pruned(struct tree_printer *printer, double hits, const char *joint)
{
	start_line(printer, hits, joint);
	output_styled(printer->out, STYLE_DIM, "(pruned)");
	output_end_line(printer->out);
}

/* How many children are printed, which is at least the hottest, and the hits of all the rest. */
static size_t count_shown(const struct tree_printer *printer, const struct branch_node *node,
			  double *pruned)
{
	size_t shown = 0;
	*pruned = node->pruned;
	for (const struct branch_node *child = node->child; child; child = child->sibling) {
		if (!shown || child->hits >= printer->least_hits)
			shown++;
		else
			*pruned += child->hits;
	}
	/* A remainder too small to print, of a node that is not, is only clutter. */
	if (*pruned < SMALLEST_PRINTED && node->hits >= 100 * SMALLEST_PRINTED)
		*pruned = 0;
	return shown;
}

static void print_children(struct tree_printer *printer, const struct branch_node *node)
{
	double pruned;
	size_t shown;
	/* A history that does not fork stays at one indentation. */
	while ((shown = count_shown(printer, node, &pruned)) == 1) {
		if (pruned > 0)
			print_pruned(printer, pruned, "|- ");
		node = node->child;
		start_line(printer, pruned > 0 ? node->hits : NAN, "");
		print_branch(printer, node);
	}
	const struct branch_node *child = node->child;
	for (size_t i = 0; child && i < shown; i++, child = child->sibling) {
		bool last = i + 1 == shown && pruned <= 0;
		start_line(printer, child->hits, last ? "`- " : "|- ");
		buffer_add_text(&printer->margin, last ? "   " : "|  ");
		print_branch(printer, child);
		print_children(printer, child);
		printer->margin.size -= strlen("|  ");
	}
	if (shown && pruned > 0)
		print_pruned(printer, pruned, "`- ");
}

static void print_tree(const struct report *report, const struct branch_node *root,
		       struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct tree_printer printer = {
		.out = out,
		.least_hits = report->verbose ? 0 : root->hits * SMALLEST_PERCENT_OF_LINE / 100};
	const char *dso = arena_printf(&arena, "  [%s]", root->from.module->name);
	output_end_line(out);
	output_styled(out, STYLE_HEADING, "%*.2f%%  ", PERCENT_WIDTH - 3, root->hits);
	output_within(out, STYLE_HEADING, site_label(&arena, &root->from),
		      output_room(out, PERCENT_WIDTH + output_width_of(dso), NARROWEST_LABEL));
	output_printf(out, "%s\n", dso);
	if (root->child)
		print_children(&printer, root);
	else
		print_pruned(&printer, root->hits, "`- ");
	buffer_free(&printer.margin);
}

struct branch_history {
	struct branch_forest forest;
	const struct branch_statistic *statistics;
	size_t statistic_count;
};

static void print_text(const struct report *report, const struct branch_history *history,
		       struct output *out)
{
	print_run_heading(report->view, out);
	output_paragraph(out, "# ",
			 "Under each line, the taken branches that led to it, newest first. "
			 "Percentages are of the run. \"(pruned)\" stands for histories that are "
			 "rare, or whose stacks went no further.");
	print_cycles_note(report->view, out);
	for (size_t i = 0; i < history->forest.count; i++)
		print_tree(report, history->forest.roots[i], out);
	print_cut_note(history->forest.count, history->forest.selected, "line", out);

	output_end_line(out);
	output_styled(out, STYLE_HEADING, "# Branch Statistics:");
	output_end_line(out);
	for (size_t i = 0; i < history->statistic_count; i++)
		output_printf(out, "%8s: %5.1f%%\n", history->statistics[i].name,
			      history->statistics[i].percent);
}

static double percent_of_samples(const struct branch_node *node, uint64_t count)
{
	return node->samples ? 100 * (double)count / (double)node->samples : NAN;
}

/* CSV has 0 or 1. */
static void field_crossing(struct document *doc, const char *key, bool crosses)
{
	if (document_is_table(doc))
		field_count(doc, key, crosses);
	else
		field_bool(doc, key, crosses);
}

static void branch_fields(struct document *doc, const struct branch_node *node)
{
	CLEANUP(arena_free) struct arena arena = {0};
	const struct branch_facts *facts = &node->facts;
	field_site(doc, "from", &node->from, NULL);
	field_site(doc, "to", &node->to, NULL);
	field_name(doc, "branch_type", branch_type_name(facts->kind, facts->backward));
	field_crossing(doc, "cross_4k", facts->outcomes.cross_4k);
	field_crossing(doc, "cross_2m", facts->outcomes.cross_2m);
	field_number(doc, "predicted", outcomes_predicted(&facts->outcomes));
	field_number(doc, "abort", percent_of_samples(node, facts->outcomes.aborted));
	field_number(doc, "cycles", facts->cycles);
	field_number(doc, "iterations", facts->iterations);
	field_name(doc, "annotation", branch_annotation(&arena, facts));
}

/* JSON nests the nodes. CSV numbers them from 1, which `*numbered` counts; a root's `parent` is 0.
 */
static void write_node(struct document *doc, const struct branch_node *node, size_t parent,
		       size_t *numbered)
{
	bool is_flat = document_is_table(doc);
	size_t number = ++*numbered;
	field_object(doc, NULL);
	if (parent)
		branch_fields(doc, node);
	else
		field_site(doc, is_flat ? "from" : "site", &node->from, NULL);
	if (!parent || is_flat)
		field_name(doc, "dso", node->from.module->name);
	field_count(doc, "samples", node->samples);
	field_number(doc, "hits", node->hits);
	field_number(doc, "pruned", node->pruned);
	if (is_flat) {
		field_count(doc, "node", number);
		field_known(doc, "parent", parent);
		field_end(doc);
	} else {
		field_list(doc, "branches");
	}
	for (const struct branch_node *child = node->child; child; child = child->sibling)
		write_node(doc, child, number, numbered);
	if (!is_flat) {
		field_end(doc);
		field_end(doc);
	}
}

static void write_data(const struct view *view, const struct branch_history *history,
		       struct output *out)
{
	CLEANUP(document_closep) struct document *doc = run_document_open(view, out);
	field_rows(doc, "lines",
		   "node,parent,dso,from=from.label,to=to.label,samples,hits,pruned,"
		   "branch_type,cross_4k,cross_2m,predicted,abort,cycles,iterations",
		   NULL);
	size_t numbered = 0;
	for (size_t i = 0; i < history->forest.count; i++)
		write_node(doc, history->forest.roots[i], 0, &numbered);
	field_end(doc);
	field_list(doc, "statistics");
	for (size_t i = 0; i < history->statistic_count; i++) {
		field_object(doc, NULL);
		field_name(doc, "branch_type", history->statistics[i].name);
		field_count(doc, "count", history->statistics[i].count);
		field_number(doc, "percent", history->statistics[i].percent);
		field_end(doc);
	}
}

void report_branch_history(const struct report *report, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct branch_history history = {
		.forest = branch_forest_of(&arena, report->view, &report->selection)};
	history.statistics = branch_statistics(&arena, report->view, &history.statistic_count);
	if (out->format == FORMAT_TEXT)
		print_text(report, &history, out);
	else
		write_data(report->view, &history, out);
}
