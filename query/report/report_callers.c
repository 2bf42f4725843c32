/* Prints one run's source functions, each with its callers and callees. */
#include <inttypes.h>

#include "base/text.h"
#include "query/print/objects.h"
#include "query/print/run_wording.h"
#include "query/print/table.h"
#include "query/report/function_graph.h"
#include "query/report/report.h"
#include "query/view/hot_rows.h"

enum { MOST_CALLS_IN_TEXT = 4 };

enum call_direction { DIRECTION_CALLER, DIRECTION_CALLEE, DIRECTION_COUNT };

struct callers_report {
	const struct view *view;
	struct function_graph graph;
	VEC(uint32_t) shown; /* functions, by falling inclusive cost */
	size_t selected;
	/* For each function, the calls to it and the calls from it, by falling cost. */
	struct call_list {
		const struct graph_call *call;
		const struct call_list *next;
	} const **calls[DIRECTION_COUNT];
	struct arena arena;
};

static int compare_functions(const void *left_item, const void *right_item, void *context)
{
	const struct graph_function *functions = context;
	uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
	int order = COMPARE(functions[right].inclusive, functions[left].inclusive);
	return order ? order : COMPARE(left, right);
}

static void select_functions(struct callers_report *report, const struct selection *selection)
{
	for (uint32_t i = 0; i < report->graph.tree.functions.count; i++) {
		const struct cost_function *function = &report->graph.tree.functions.items[i];
		struct view_function named = {.symbol = function->name,
					      .display = function->display,
					      .module = function->module};
		double hits = hits_of(report->view, report->graph.functions[i].inclusive);
		if (hits >= selection->percent_limit && selection_has_function(selection, &named))
			vec_push(&report->shown, i);
	}
	report->selected = report->shown.count;
	sort_array_with(report->shown.items, report->selected, sizeof *report->shown.items,
			compare_functions, report->graph.functions);
	report->shown.count = selection_cut(selection, report->selected);
}

static int compare_cheapest_first(const void *left_item, const void *right_item)
{
	const struct graph_call *left = left_item, *right = right_item;
	int order = COMPARE(left->events, right->events);
	order = order ? order : COMPARE(right->caller, left->caller);
	return order ? order : COMPARE(right->callee, left->callee);
}

static void list_calls(struct callers_report *report)
{
	vec_sort(&report->graph.calls, compare_cheapest_first);
	for (enum call_direction direction = DIRECTION_CALLER; direction < DIRECTION_COUNT;
	     direction++) {
		const struct call_list **lists = ARENA_NEW(&report->arena, const struct call_list *,
							   report->graph.tree.functions.count);
		vec_for_each(call, &report->graph.calls) {
			uint32_t owner =
				direction == DIRECTION_CALLER ? call->callee : call->caller;
			struct call_list *item = ARENA_NEW(&report->arena, struct call_list, 1);
			*item = (struct call_list){call, lists[owner]};
			lists[owner] = item;
		}
		report->calls[direction] = lists;
	}
}

static const struct cost_function *other_end(const struct callers_report *report,
					     const struct graph_call *call,
					     enum call_direction direction)
{
	return &report->graph.tree.functions
			.items[direction == DIRECTION_CALLER ? call->caller : call->callee];
}

static void function_fields(struct document *doc, const struct cost_function *function)
{
	CLEANUP(arena_free) struct arena arena = {0};
	field_name(doc, "function", cost_function_name(&arena, function));
	field_source_file(doc, function->path);
	field_known(doc, "line", function->first_line);
	field_name(doc, "dso", function->module->name);
}

/* A list in JSON, and "NAME HITS;..." in CSV. */
static void field_calls(struct document *doc, const char *key, struct callers_report *report,
			uint32_t function, enum call_direction direction)
{
	const struct call_list *item = report->calls[direction][function];
	if (document_is_table(doc)) {
		CLEANUP(buffer_free) struct buffer cell = {0};
		for (; item; item = item->next)
			buffer_printf(&cell, "%s%s %.6f", cell.size ? ";" : "",
				      cost_function_name(&report->arena,
							 other_end(report, item->call, direction)),
				      hits_of(report->view, item->call->events));
		field_name(doc, key, buffer_text(&cell));
		return;
	}
	field_list(doc, key);
	for (; item; item = item->next) {
		field_object(doc, NULL);
		function_fields(doc, other_end(report, item->call, direction));
		field_number(doc, "hits", hits_of(report->view, item->call->events));
		field_bool(doc, "inlined", item->call->inlined);
		field_bool(doc, "estimated", item->call->estimated);
		field_end(doc);
	}
	field_end(doc);
}

static void write_data(struct callers_report *report, struct output *out)
{
	static const char *const sources[] = {
		[CALLERS_NONE] = "none",
		[CALLERS_BRANCHES] = "branches",
		[CALLERS_FRAME_POINTERS] = "frame_pointers",
		[CALLERS_LBR] = "lbr",
		[CALLERS_UNWOUND] = "unwound",
	};
	CLEANUP(document_closep) struct document *doc = run_document_open(report->view, out);
	field_name(doc, "caller_source", sources[report->graph.tree.sources[SIDE_NEW]]);
	field_rows(doc, "functions",
		   "function,file,path,line,dso,samples,own,inclusive,callers,callees", NULL);
	vec_for_each(index, &report->shown) {
		const struct graph_function *cost = &report->graph.functions[*index];
		field_object(doc, NULL);
		function_fields(doc, &report->graph.tree.functions.items[*index]);
		field_whole(doc, "samples", cost->samples);
		field_number(doc, "own", hits_of(report->view, cost->own));
		field_number(doc, "inclusive", hits_of(report->view, cost->inclusive));
		field_calls(doc, "callers", report, *index, DIRECTION_CALLER);
		field_calls(doc, "callees", report, *index, DIRECTION_CALLEE);
		field_end(doc);
	}
}

static void add_place(struct table *table, const struct cost_function *function)
{
	const char *file = function->path ? path_base_name(function->path) : NULL;
	table_name(table, file && function->first_line ? arena_printf(&table->arena, "%s:%" PRIu32,
								      file, function->first_line)
						       : file);
	table_name(table, function->module->name);
}

static void add_call_rows(struct table *table, const struct callers_report *report,
			  uint32_t function, enum call_direction direction, size_t most)
{
	const char *arrow = direction == DIRECTION_CALLER ? "<-" : "->";
	const struct call_list *item = report->calls[direction][function];
	for (; item && most--; item = item->next) {
		const struct cost_function *other = other_end(report, item->call, direction);
		table_printf(table, "%s%.2f%%", item->call->estimated ? "~" : "",
			     hits_of(report->view, item->call->events));
		table_style(table, STYLE_DIM);
		table_name(table, "");
		table_name(table, arena_printf(&table->arena, "  %s %s", arrow,
					       cost_function_name(&table->arena, other)));
		table_name(table, item->call->inlined ? "(inlined)" : "");
		table_name(table,
			   other->module == report->graph.tree.functions.items[function].module
				   ? ""
				   : other->module->name);
	}
	size_t left_out = 0;
	for (; item; item = item->next)
		left_out++;
	if (!left_out)
		return;
	table_name(table, "");
	table_name(table, "");
	table_printf(table, "  %s %zu more", arrow, left_out);
	table_style(table, STYLE_DIM);
	table_name(table, "");
	table_name(table, "");
}

static void print_text(const struct callers_report *report, bool verbose, struct output *out)
{
	CLEANUP(table_free) struct table table = {0};
	table_add_column(&table, (struct column){.title = "Inclusive", .align = ALIGN_RIGHT});
	table_add_column(&table, (struct column){.title = "Own", .align = ALIGN_RIGHT});
	table_add_column(&table, (struct column){.title = "Function", .min_width = 30});
	table_add_column(&table, (struct column){.title = "Source:Line", .min_width = 14});
	table_add_column(&table, (struct column){.title = "Shared Object", .min_width = 10});
	vec_for_each(index, &report->shown) {
		const struct cost_function *function = &report->graph.tree.functions.items[*index];
		const struct graph_function *cost = &report->graph.functions[*index];
		table_number(&table, "%.2f%%", hits_of(report->view, cost->inclusive));
		table_number(&table, "%.2f%%", hits_of(report->view, cost->own));
		table_name(&table, cost_function_name(&table.arena, function));
		table_style(&table, STYLE_HEADING);
		add_place(&table, function);
		for (enum call_direction direction = DIRECTION_CALLER; direction < DIRECTION_COUNT;
		     direction++)
			add_call_rows(&table, report, *index, direction,
				      verbose ? SIZE_MAX : MOST_CALLS_IN_TEXT);
	}
	enum caller_source source = report->graph.tree.sources[SIDE_NEW];
	print_run_heading(report->view, out);
	output_paragraph(out, "# ", "<- marks a caller, -> a callee%s.%s",
			 source == CALLERS_BRANCHES ? ", and ~ an estimate" : "",
			 verbose ? "" : " -v lists them all.");
	if (callers_note(source))
		output_paragraph(out, "# ", "Note: %s.", callers_note(source));
	if (report->shown.count) {
		output_end_line(out);
		table_print(&table, out);
	}
	print_cut_note(report->shown.count, report->selected, "function", out);
}

void report_callers(const struct report *report, struct output *out)
{
	struct callers_report callers = {.view = report->view};
	function_graph_of(report->view, &callers.graph);
	select_functions(&callers, &report->selection);
	list_calls(&callers);
	if (out->format == FORMAT_TEXT)
		print_text(&callers, report->verbose, out);
	else
		write_data(&callers, out);
	function_graph_free(&callers.graph);
	vec_free(&callers.shown);
	arena_free(&callers.arena);
}
