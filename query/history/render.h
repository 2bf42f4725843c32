/* A history as text, JSON or CSV. */
#pragma once

#include "query/history/history.h"
#include "query/print/output.h"

/* As in "slower since v7: 25 -> 34 cycles, div.c:25 changed". */
const char *history_describe_change(const struct history *history,
				    const struct change_point *change, struct arena *arena);

/* As in "flips between 4.00% and 9.00% scaled, 12 times from v2 to v30". */
const char *describe_instability(const struct instability *instability, const char *first,
				 const char *last, struct arena *arena);

/* That it is unstable; else the last change, or that there was none. */
const char *history_summary(const struct history *history, struct arena *arena);

/* A pairing's word, or "absent". */
const char *history_status_name(const struct history_row *row);

void history_text(const struct history *history, struct output *out);
/* JSON or CSV. */
void history_data(const struct history *history, struct output *out);
