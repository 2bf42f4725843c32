/* Chain ids. The text that is hashed is in docs/concepts.md, and never changes. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

/*
 * Gives each chain its id, and sorts them by it, keeping the order of those with one id. `offsets`
 * has the file offset of each range's start. The modules have their functions.
 */
void chain_ids_assign(const struct module *modules, const struct event_profile *event,
		      const uint64_t *offsets, unsigned threads, struct chain *chains);
