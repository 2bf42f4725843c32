/* Copies a run's records out of the database, so that any thread can decode them. */
#pragma once

#include "store/internal.h"

/* One of a module's packs, still sealed. */
struct fetched_pack {
	struct key key;
	struct buffer record;
};

struct fetched_event {
	struct key key; /* of `tables`; none if the event is left out */
	struct buffer tables, branches, call_stacks;
	chain_vec chains;
};

struct fetched_recording {
	const struct module_listing *listings; /* these two have one for each of its modules */
	const struct source_file **sources;
	struct fetched_event *events;
};

/* Starts zeroed. */
struct fetched_run {
	struct stored_run *header; /* its arena holds the sources' lines and text */
	struct fetched_recording *recordings;
	VEC(struct fetched_pack) packs; /* those of one module are adjacent */
	struct map first_pack;		/* by a module's key */
	VEC(struct fetched_event *) events;
	struct intern names; /* so far, the sources' paths */
	struct arena scratch;
};

/* `events` is as in struct load_request. */
[[nodiscard]] struct error *store_fetch_run(struct store *store, const struct catalog_entry *entry,
					    const bool *events, struct fetched_run *ret);
void fetched_event_free(struct fetched_event *event);
void fetched_run_free(struct fetched_run *fetched);

/* Adds the functions of the module's packs, less those that are damaged. False if one is malformed.
 */
[[nodiscard]] bool fetched_functions(const struct fetched_run *fetched, uint64_t module_key,
				     struct function_set *set);
