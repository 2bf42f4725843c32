/* The lines and phrases that the views of one run share. */
#pragma once

#include "query/json.h"
#include "query/output.h"
#include "query/view.h"

/* "# Run 'v2', event 'cycles:u': 3740 samples in 2 recordings" */
void print_run_heading(const struct view *view, struct output *out);

/* Says why cycles are absent, if they are. */
void print_cycles_note(const struct view *view, struct output *out);

/* Says so if `top` cut rows off, or if there are none. `rows` is a plural noun. */
void print_cut_note(size_t shown, size_t selected, const char *rows, struct output *out);

/* Opens the outermost object, with the members that name the run and the event. */
void open_run_json(struct json *json, const struct view *view);

/* "950", "12.5K", "2.8M"; "-" for NAN. */
const char *short_count(struct arena *arena, double count);

/* With so many decimals; "-" for NAN. */
const char *decimal_text(struct arena *arena, double value, int decimals);

/* "cycles: 25, hits: 20.06%, executions: 1.2M" */
const char *amount_text(struct arena *arena, const struct view *view, const struct amount *amount);

/* The columns that are left after `used`, but at least `least`; SIZE_MAX with no limit. */
size_t room_after(const struct output *out, size_t used, size_t least);

/* `text`, with "<..>" for inner or for all template arguments if it is wider than `room`. */
const char *fold_templates(struct arena *arena, const char *text, size_t room);

/* Prints names unpadded: folded, and then shortened, if they are wider than `room`. */
void print_within(struct output *out, enum style style, const char *text, size_t room);
