/* Finds the chain that an id or its prefix names. */
#pragma once

#include "query/view/view.h"
#include "store/store.h"

/* Both fail for a malformed, unknown or ambiguous prefix; the last error lists the candidates. */

/* Looks in every event of every run. */
[[nodiscard]] struct error *chain_lookup_stored(struct store *store,
						const struct run_headers *headers,
						const char *prefix, uint64_t *ret);
[[nodiscard]] struct error *chain_lookup_in_view(const struct view *view, const char *prefix,
						 uint64_t *ret);
