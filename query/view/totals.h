/* What each function of a run cost, by name. The database tells that without loading the run. */
#pragma once

#include "query/view/view.h"
#include "store/store.h"

struct function_sum {
	uint64_t key; /* function_key() */
	struct amount amount;
};

/* Starts zeroed. */
struct run_totals {
	const struct view *view;
	VEC(struct function_sum) functions;
	struct map by_key;
	double *module_hits; /* for each of the run's modules */
	struct arena arena;
};

/* Names a row of a view's functions in any run. Overloads share one. It may be stored. */
uint64_t function_key(const struct view_function *function);

/* Where the database has a recording of a view, if the view's run is one of its headers. */
struct event_ref view_event_ref(const struct view *view, size_t recording);

/* These give the same totals, which borrow the view. For the second, its run is a header. */
void run_totals_derive(const struct view *view, struct run_totals *ret);
[[nodiscard]] struct error *run_totals_read(struct store *store, const struct view *view,
					    struct run_totals *ret);
void run_totals_free(struct run_totals *totals);

/* NULL if the function has no samples. */
const struct amount *run_totals_find(const struct run_totals *totals, uint64_t key);

/*
 * Whether two runs ran the same code. A module that only one of them sampled makes no difference,
 * unless it has 1% of that run. The arrays are the runs' `module_hits`.
 */
bool runs_share_build(const struct run *left, const double *left_hits, const struct run *right,
		      const double *right_hits);
