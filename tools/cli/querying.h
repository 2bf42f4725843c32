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

/* Starts zeroed. */
struct loaded_runs {
	VEC(struct run *) runs;
	VEC(struct view *) views; /* one per run, after load_views() */
};

/* Loads whole the runs that open_runs() finds. The database is closed again on return. */
[[nodiscard]] struct error *load_runs(struct invocation *call, const char *const *names,
				      size_t count, struct loaded_runs *loaded);

/* Whether every run has an event that compares with `event`. */
bool all_have_event(const struct loaded_runs *loaded, const char *event);

/*
 * Replaces the views by those of `event`. For NULL it is the first run's busiest event that all
 * runs have; runs that share none give their own busiest, with a warning.
 */
[[nodiscard]] struct error *load_views(struct invocation *call, const char *event,
				       struct loaded_runs *loaded);

/* Warns if some of the run's recordings lack the view's event. */
void warn_of_missing_recordings(const struct view *view, struct warnings *warnings);

/* Warns of each name in -d and -S that none of the views has. */
void warn_of_unknown_names(struct invocation *call, const struct view *const *views, size_t count);

/* The views, as comparison_create() takes them. */
const struct view *const *loaded_views(const struct loaded_runs *loaded);
void loaded_runs_free(struct loaded_runs *loaded);
