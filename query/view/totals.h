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
/* The same, from a `struct function_total`. */
uint64_t function_key_of(const char *dso, uint64_t name_hash);

/* Steps `*ref`, which starts zeroed, through the events that one of a view's recordings sums. */
bool view_next_event(const struct view *view, size_t recording, struct event_ref *ref);

/* In these two, `store` has the run, which is a header; or is NULL if the run is whole. */
[[nodiscard]] struct error *event_function_totals(struct store *store, struct event_ref ref,
						  function_total_vec *totals);
[[nodiscard]] struct error *run_totals_read(struct store *store, const struct view *view,
					    struct run_totals *ret);

/* The same for a whole run. The totals borrow the view. */
void run_totals_derive(const struct view *view, struct run_totals *ret);
void run_totals_free(struct run_totals *totals);

/* NULL if the function has no samples. */
const struct amount *run_totals_find(const struct run_totals *totals, uint64_t key);

enum { NOTABLE_MODULE_HITS = 1 }; /* percent */

/*
 * Whether two runs ran the same code. A module that only one of them sampled makes no difference,
 * unless it has notable hits in that run. The arrays are the runs' `module_hits`.
 */
bool runs_share_build(const struct run *left, const double *left_hits, const struct run *right,
		      const double *right_hits);
