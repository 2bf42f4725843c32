/* Many runs, of which few are loaded at a time. */
#pragma once

#include "query/view/selection.h"
#include "query/view/totals.h"

enum { RUN_SET_LOADED = 4 }; /* the most runs that are loaded at a time */

struct loaded_slot {
	size_t index;
	struct run *run; /* with the tables of the chosen event alone; NULL for a recording */
	struct view *view;
	uint64_t used_at;
};

/* Starts zeroed. Fill in `store` and `runs`, both of which it then owns. */
struct run_set {
	struct store *store; /* stays open, so that all reads see one snapshot; or NULL */
	/* In order: headers of `store`, and whole recordings, which may have come from a pipe. */
	struct run_headers list;
	/* After run_set_choose_event(): a view without tables of each run, or NULL if it has none.
	 */
	struct view **bare;
	struct loaded_slot slots[RUN_SET_LOADED];
	struct view *chain_amounts; /* the latest from run_set_chain_amounts(), or NULL */
	uint64_t clock;
};

void run_set_free(struct run_set *set);

static inline size_t run_set_count(const struct run_set *set)
{
	return set->list.runs.count;
}

static inline const struct run *run_set_run(const struct run_set *set, size_t index)
{
	return set->list.runs.items[index];
}

static inline const struct view *const *run_set_bare_views(const struct run_set *set)
{
	return (const struct view *const *)set->bare;
}

/* The store, or NULL if that run is a recording. */
struct store *run_set_store(const struct run_set *set, size_t index);

/* Drops the runs for which `keeps` is false, and forgets the event. */
void run_set_filter(struct run_set *set, bool (*keeps)(const struct run *, const void *context),
		    const void *context);

/* The same for the runs outside `first` to `last` inclusive. */
void run_set_keep_range(struct run_set *set, size_t first, size_t last);

struct event_choice {
	const char *name;
	bool or_busiest;   /* a run that lacks it gives its busiest event */
	bool needs_chains; /* a run without branch stacks has no event */
};

/* Unloads all runs. */
void run_set_choose_event(struct run_set *set, struct event_choice choice);

/*
 * Gives whole views of up to RUN_SET_LOADED runs that have the event, loading them side by side.
 * Each lives until RUN_SET_LOADED others have been asked for.
 */
[[nodiscard]] struct error *run_set_load(struct run_set *set, const size_t *indices, size_t count,
					 const struct view **ret);

/* The same for one run, in a pass over all in order: it loads those that follow along with it. */
[[nodiscard]] struct error *run_set_next(struct run_set *set, size_t index,
					 const struct view **ret);

/*
 * A view that need have no table but its chains, with their ids and amounts alone. That spares most
 * of the loading. It lives until the next call.
 */
[[nodiscard]] struct error *run_set_chain_amounts(struct run_set *set, size_t index,
						  const struct view **ret);

/* Warns of each of the selection's names that no run has. Some run has the event. */
[[nodiscard]] struct error *run_set_warn_of_unknown_names(struct run_set *set,
							  const struct selection *selection,
							  struct warnings *warnings);

/* Adds a chain's part in each recording to `repeats`, without loading the run. */
[[nodiscard]] struct error *run_set_chain(const struct run_set *set, size_t index, uint64_t id,
					  struct repeat *repeats, struct chain_total *ret);
