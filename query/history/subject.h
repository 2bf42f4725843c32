/* Measures a history's chain or function in every run of a series. */
#pragma once

#include "query/history/history.h"

/*
 * Follows it from `found`, and names it in `*history`, in whose arena the points live. Where a run
 * has no symbol of a function, its inlined copies count.
 */
[[nodiscard]] struct error *subject_measure(const struct history_request *request,
					    const struct found *found, struct history *history,
					    struct track_point **ret);
