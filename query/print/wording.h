/* The phrases that every query words alike. Strings are static, or made in the arena. */
#pragma once

#include "query/print/output.h"
#include "query/view/view.h"

/* From this share of a run's hits in no chain, the text points to other views. */
enum { HIGH_UNCHAINED_PERCENT = 10 };

/* The ending of a noun that is counted: "s", or "" for one. */
const char *plural(uint64_t count);

/* "950", "12.5K", "2.8M"; "-" for NAN. */
const char *short_count(struct arena *arena, double count);

/* With so many decimals; "-" for NAN. */
const char *decimal_text(struct arena *arena, double value, int decimals);

/* "cycles: 25, hits: 20.06%" */
const char *amount_text(struct arena *arena, const struct amount *amount);

/* "3740 samples", or "3740 samples of cycles:u in 2 recordings". */
const char *samples_text(struct arena *arena, const struct view *view, bool with_event);

/* Why branch stacks have no cycles. */
const char *untimed_reason(bool software);

/* "# 4 more rows; --top 0 shows all", unless `count` is 0. `noun` is singular. */
void print_left_out(size_t count, const char *noun, struct output *out);
