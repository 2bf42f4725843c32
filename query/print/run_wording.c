/* The lines and phrases that the views of one run share. */
#include "query/print/run_wording.h"

#include "query/print/short_name.h"

void print_run_heading(const struct view *view, struct output *out)
{
	CLEANUP(arena_free) struct arena arena = {0};
	output_paragraph(out, "# ", "Run '%s', event '%s': %s", view->run->tag, view->event,
			 samples_text(&arena, view, false));
}

void print_cycles_note(const struct view *view, struct output *out)
{
	if (!view->has_cycles)
		output_paragraph(out, "# ", "No cycles: %s.",
				 untimed_reason(view->profiles[0]->software));
}

void print_cut_note(size_t shown, size_t selected, const char *noun, struct output *out)
{
	if (shown == selected && shown)
		return;
	output_end_line(out);
	print_left_out(selected - shown, noun, out);
	if (!selected)
		output_paragraph(out, "# ", "No %ss to show.", noun);
}

struct document *run_document_open(const struct view *view, struct output *out)
{
	struct document *doc = document_open(out);
	field_name(doc, "tag", view->run->tag);
	field_name(doc, "event", view->event);
	field_count(doc, "samples", view->samples);
	return doc;
}

const char *chain_figures(struct arena *arena, const struct view *view, const struct amount *amount)
{
	return arena_printf(arena, "%s, executions: %s", amount_text(arena, amount),
			    short_count(arena, amount_executions(view, amount)));
}

const char *cost_function_name(struct arena *arena, const struct cost_function *function)
{
	if (!function->display)
		return "[unknown]";
	return function->has_instances ? fold_templates(arena, function->display, 0)
				       : function->display;
}

const char *stack_frame_name(struct arena *arena, const struct cost_function *function)
{
	const char *module = function->module->name;
	if (function->display)
		return cost_function_name(arena, function);
	return module[0] == '[' ? module : arena_printf(arena, "[%s]", module);
}

const char *callers_note(enum caller_source source)
{
	if (source == CALLERS_NONE)
		return "no call stacks were recorded, so only inlined calls are known; `perf "
		       "record -g` and `hsdb record` keep them";
	if (source == CALLERS_BRANCHES)
		return "no call stacks were recorded, so outer callers are estimated from the "
		       "calls seen; `perf record -g` and `hsdb record` keep them";
	return NULL;
}
