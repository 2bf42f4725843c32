/* One chain or function through many runs. */
#pragma once

#include "query/pair/pairing.h"
#include "query/stats/change_point.h"
#include "query/view/selection.h"
#include "store/store.h"

/* What a history is made from. All is borrowed, for as long as the history lives. */
struct history_request {
	/* The runs, in order: headers of `store`, or whole runs if that is NULL. */
	struct store *store;
	const struct run *const *runs;
	size_t run_count;
	size_t first,
		last; /* those to show, inclusive; the others only serve to find the subject */

	uint64_t id;	    /* the chain, unless `symbol` is set */
	const char *symbol; /* a function's display or linkage name */
	const char *event;  /* or NULL for the busiest of the first run that has the subject */
	enum scale_mode scale;
	/* Its names must let the subject through. Its limits hide runs, which still count. */
	struct selection selection;
};

struct history_row {
	const char *tag;
	size_t recordings; /* 0 if the run lacks the event, or the branch stacks */
	double factor;	   /* by which its events were scaled; NAN without recordings */
	const struct change_point *change; /* or NULL */
	bool hidden;			   /* by the selection's limits */

	/* The rest is zero where the subject is absent, or NAN if it is not a share. */
	bool present;
	enum pair_status status; /* against the previous run that has it */
	const struct edited_line *edits;
	size_t edit_count;
	const uint64_t *ids; /* of a chain, hottest first */
	size_t id_count;
	const char *symbol; /* a function's name there */
	double hits;
	double lowest, highest; /* hits in single recordings */
	double scaled;		/* its events, in percent of the first run's */
	double samples, cycles;
};

struct history {
	const char *event;
	uint64_t id;
	const char *symbol; /* NULL for a chain */
	const char *where;  /* a chain's first and last site, or a function's module */
	const char *origin; /* the tag of the run from which it was followed */
	enum scale_mode scale;
	const struct history_row *rows;
	size_t row_count;
	/* Their events are in the unit of `scaled`. */
	const struct change_point *changes;
	size_t change_count;
	const char *const *notes; /* sentences */
	size_t note_count;
	struct arena arena;
};

/* The caller owns `*ret`. The error for an unknown symbol suggests a known one. */
[[nodiscard]] struct error *history_create(const struct history_request *request,
					   struct warnings *warnings, struct history **ret);
void history_destroy(struct history *history);
DEFINE_CLEANUP(struct history *, history_destroy)
