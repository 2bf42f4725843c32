/* What the query verbs share: their flags, and turning operands into runs and views. */
#pragma once

#include "query/compare/comparison.h"
#include "query/view/run_set.h"
#include "tools/cli/command.h"

/* -e, -d, -S, --top, --percent-limit and --format. */
extern const struct flag query_flags[];
/* --where and --order. */
extern const struct flag choosing_flags[];
/* --before, --after, --changed-func and --scale. */
extern const struct flag comparing_flags[];

enum { DEFAULT_TOP_CHAINS = 10, DEFAULT_TOP_ROWS = 30 };

/* Without --top, text has `default_top` rows, and JSON and CSV have all. */
[[nodiscard]] struct error *parse_selection(struct invocation *call, size_t default_top,
					    struct selection *ret);

/* Sets the scale and pairing options of `*options`, and leaves the rest. */
[[nodiscard]] struct error *parse_comparing(struct invocation *call,
					    struct comparison_options *options);

/*
 * Fills the zeroed `*set` with each name's run: a tag, else a recording's path, which is read by
 * the call's reading flags. Without names it gets all the runs of the database, of which there are
 * some.
 */
[[nodiscard]] struct error *open_runs(struct invocation *call, const char *const *names,
				      size_t count, struct run_set *set);

/* Applies the choosing flags. It fails if they leave no run. */
[[nodiscard]] struct error *choose_runs(struct invocation *call, struct run_set *set);
/* Applies --order alone. */
[[nodiscard]] struct error *order_runs(const struct invocation *call, struct run_set *set);

/*
 * Warns if the runs seem to be of several workloads, and returns the warning's words; else NULL.
 * With `keeps_one`, it leaves only the last run's workload, if some meta value names that.
 */
const char *tell_of_workloads(struct invocation *call, struct run_set *set, bool keeps_one);

/* Whether every run has an event that compares with `event`. */
bool all_have_event(const struct run_set *set, const char *event);

/*
 * Gives every run a view of `event`. For NULL it is that of -e, else the first run's busiest event
 * that all runs have; runs that share none give their own busiest, with a warning.
 */
[[nodiscard]] struct error *choose_event(struct invocation *call, const char *event,
					 struct run_set *set);

/* Warns if some of the run's recordings lack the view's event. */
void warn_of_missing_recordings(const struct view *view, struct warnings *warnings);

/* One or two runs, whole. Starts zeroed. */
struct loaded_runs {
	struct run_set set;
	const struct view *views[SIDE_COUNT];
};

/* Opens the runs, chooses their event, and loads them. The database is closed again on return. */
[[nodiscard]] struct error *load_runs(struct invocation *call, const char *const *names,
				      size_t count, struct loaded_runs *loaded);
void loaded_runs_free(struct loaded_runs *loaded);
