/* The lines and phrases that the views of one run share. */
#pragma once

#include "query/compare/cost_tree.h"
#include "query/print/document.h"
#include "query/print/wording.h"

/* "# Run 'v2', event 'cycles:u': 3740 samples in 2 recordings" */
void print_run_heading(const struct view *view, struct output *out);

/* Says why cycles are absent, if they are. */
void print_cycles_note(const struct view *view, struct output *out);

/* Says so if `top` cut rows off, or if there are none. `noun` is singular. */
void print_cut_note(size_t shown, size_t selected, const char *noun, struct output *out);

/* A document that starts with the fields that name the run and the event. */
struct document *run_document_open(const struct view *view, struct output *out);

/* "cycles: 25, hits: 20.06%, executions: 1.2M" */
const char *chain_figures(struct arena *arena, const struct view *view,
			  const struct amount *amount);

/* "[unknown]" for code without a name, and "f<..>" for a template with several instances. */
const char *cost_function_name(struct arena *arena, const struct cost_function *function);

/* The same, but "[MODULE]" for code without one. */
const char *stack_frame_name(struct arena *arena, const struct cost_function *function);

/* What is missing from callers of this source, and how to record it; NULL if nothing is. */
const char *callers_note(enum caller_source source);
