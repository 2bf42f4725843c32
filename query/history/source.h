/* The runs of a history: totals without loading a run, and views of a few runs at a time. */
#pragma once

#include "query/history/history.h"

enum { SOURCE_SLOTS = 3 };

struct source_slot {
	size_t index;
	struct run *run; /* NULL if the request's own is used */
	struct view *view;
	uint64_t used_at;
};

/* The recordings of one run that have its event. */
struct source_run {
	const char *event; /* NULL if there are none */
	struct series_run series;
	const struct event_ref *refs; /* one per recording */
	double samples, events;	      /* of them all */
};

/* Set `request` and zero the rest. */
struct run_source {
	const struct history_request *request;
	struct source_run *runs; /* after source_choose_event() */
	struct source_slot slots[SOURCE_SLOTS];
	uint64_t clock;
	struct arena arena;
};

void source_free(struct run_source *source);

/*
 * Picks each run's event. If the request names none, a run without `event` gives its busiest. For
 * a chain, a run without branch stacks has none.
 */
void source_choose_event(struct run_source *source, const char *event);

/* Loads up to SOURCE_SLOTS distinct runs side by side, for source_view() to find. */
[[nodiscard]] struct error *source_load(struct run_source *source, const size_t *indices,
					size_t count);

/* The run must have an event. The view lives until SOURCE_SLOTS others have been asked for. */
[[nodiscard]] struct error *source_view(struct run_source *source, size_t index,
					const struct view **ret);

/* As store_chain_total() and store_function_totals(), but a name's totals may be in any order. */
[[nodiscard]] struct error *source_chain_total(const struct run_source *source,
					       struct event_ref ref, uint64_t id,
					       struct chain_total *ret);
[[nodiscard]] struct error *source_function_totals(const struct run_source *source,
						   struct event_ref ref,
						   function_total_vec *totals);
