/* Finds out which runs of a database can be read, in place or from the records left in its file. */
#pragma once

#include "store/internal.h"
#include "store/upkeep.h"

/*
 * For a store fresh from store_attach(). Afterwards `ret->runs` matches `store->catalog` entry for
 * entry, and a recoverable run can be read with `store->salvaging` set. Pages are not checked.
 */
[[nodiscard]] struct error *store_survey(struct store *store, struct verification *ret);
