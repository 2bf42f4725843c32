/* One chain or function through many runs. */
#pragma once

#include "query/print/findings.h"
#include "query/series/overview.h"
#include "query/view/lookup.h"
#include "query/view/selection.h"

/* What a history is made from. All is borrowed, for as long as the history lives. */
struct history_request {
	struct run_set *runs;
	/* Those to show, inclusive. The others only serve to find the subject. */
	size_t first, last;
	struct wanted wanted;
	enum scale_mode scale;
	/* Its names must let the subject through. Its limits hide runs, which still count. */
	struct selection selection;
	struct explanation_options explaining;
	struct command_context context;
};

enum { EXPLAINED_CHANGES = 8 };

struct history_row {
	const char *tag;
	size_t recordings; /* 0 if the run lacks the event, or the branch stacks */
	double factor;	   /* by which its events were scaled; NAN without recordings */
	const struct change_point *change; /* or NULL */
	bool hidden;			   /* by the selection's limits */

	/* The rest is zero where the subject is absent, or NAN if it is not a share. */
	const struct track_point *point;
	double hits;
	double lowest, highest; /* hits in single recordings */
	double scaled;		/* its events, in percent of the first run's */
	double cycles;
};

struct history {
	const char *event;
	uint64_t id;
	const char *symbol;   /* NULL for a chain */
	const char *where;    /* a chain's first and last site, or a function's module */
	const char *origin;   /* the tag of the run from which it was followed */
	const char *namesake; /* the tag of a run in which the id names another path, or NULL */
	size_t inlined_runs;  /* in which the function is measured by its inlined copies */
	enum scale_mode scale;
	const struct history_row *rows;
	size_t row_count;
	/* Their events are in the unit of `scaled`. */
	const struct change_point *changes;
	size_t change_count;
	/* For each change, those that concern the subject. Only the latest changes have any. */
	struct finding_list *findings;
	bool is_unstable;
	struct instability instability; /* likewise, if so */
	const char *const *notes;	/* sentences */
	size_t note_count;
	struct series *series;
	struct tracks *tracks;
	struct arena arena;
};

/* The caller owns `*ret`. The error for an unknown symbol suggests a known one. */
[[nodiscard]] struct error *history_create(const struct history_request *request,
					   struct warnings *warnings, struct history **ret);

/* The same where the request's runs are those of fleet_open(). Its changes have no findings. */
struct fleet;
[[nodiscard]] struct error *history_of_fleet(const struct history_request *request,
					     struct fleet *fleet, struct history **ret);

/* For those two: makes the rows, changes and notes from a point for each run of the series. */
void history_fill(const struct history_request *request, size_t origin, struct track_point *points,
		  struct history *history);

void history_destroy(struct history *history);
DEFINE_CLEANUP(struct history *, history_destroy)
