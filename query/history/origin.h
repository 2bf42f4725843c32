/* Finds the run from which a history's chain or function is followed. */
#pragma once

#include "query/history/source.h"

typedef VEC(uint32_t) item_vec;

/*
 * Chooses the source's event, and finds the first run that has the subject, preferring those that
 * are shown. `items` gets the subject's indices in that run's view, hottest first.
 */
[[nodiscard]] struct error *origin_find(struct run_source *source, size_t *run, item_vec *items);
