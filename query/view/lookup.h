/* Finds the chain or the function that the user named, in any of many runs. */
#pragma once

#include "query/view/run_set.h"

struct wanted {
	const char *id; /* a chain's id or its prefix; or NULL */
	const char
		*symbol;  /* else a function, as function_is_called() takes it; it may be inlined */
	const char *dsos; /* the modules that may hold the function, or NULL */
	const char *event; /* or NULL for the busiest that has it */
	size_t start;	   /* the run to try first; then come those after it, then those before */
};

/* Whether it has the form of `id`. */
bool is_id_prefix(const char *text);

/* The lowest and the highest id that start with it. */
[[nodiscard]] struct error *id_prefix_parse(const char *prefix, uint64_t *low, uint64_t *high);
/* Fails unless the ids that were found in `where` are all the same one. */
[[nodiscard]] struct error *id_prefix_pick(const char *prefix, const char *where, chain_id_vec *ids,
					   uint64_t *ret);

struct found {
	size_t run;
	const char *event; /* borrowed from the run */
	uint64_t id;
};

/* Fails for what is malformed, unknown or ambiguous, and suggests a name. It resets the event. */
[[nodiscard]] struct error *run_set_find(struct run_set *set, const struct wanted *wanted,
					 struct found *ret);
