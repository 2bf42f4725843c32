/* Puts the modules that were seen into the run, in an order that depends on nothing but them. */
#pragma once

#include "ingest/resolve/event_tables.h"
#include "ingest/resolve/symbolise.h"

struct run_modules {
	struct run_module_numbers numbering;
	const struct module_binary *list;
	const struct seen_module *const *seen; /* for each of the list */
	size_t count;
	struct arena scratch;
};

/* Fills in the zeroed `*ret`, and the modules of `run`, still without functions. */
void run_modules_create(const struct modules *modules, struct run *run, struct run_modules *ret);

/* Warns of the unresolved modules, each with its share of the profile. */
void run_modules_warn(const struct run_modules *modules, const struct profile *profile,
		      struct warnings *warnings);
void run_modules_free(struct run_modules *modules);
