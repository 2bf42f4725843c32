/* Deletes what no run uses, by marking all that the catalog leads to. For use inside a change. */
#pragma once

#include "store/internal.h"

/* Notes that a run is about to be removed or replaced, so that the change ends with a sweep. */
void sweep_release(struct store *store, const struct catalog_entry *entry);

/* Does nothing unless a run was released. */
[[nodiscard]] struct error *sweep(struct store *store);
