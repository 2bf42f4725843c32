/* The ways by which code can have gone from one function to another, through missing frames. */
#pragma once

#include "base/multimap.h"
#include "ingest/resolve/call_graph.h"

enum {
	LONGEST_ROUTE = 4, /* in missing functions */
	MOST_CHOICES = 8,  /* among which a sample is divided */
};

/* Which calls can be missing. Tail calls always can. */
enum missing_calls { MISSING_NONE, MISSING_FRAMELESS, MISSING_ANY };

static inline enum missing_calls missing_after(const struct graph_exit *exit,
					       enum missing_calls missing)
{
	return exit->is_call ? MISSING_FRAMELESS : missing;
}

/* One way on from a missing function. */
struct route_step {
	struct graph_exit *exit;
	struct graph_symbol *target; /* NULL if it is not known */
};

typedef VEC(struct route_step) route_step_vec;

/*
 * Those that start the shortest routes. Of the steps whose exits have weight, and of the others, it
 * has no more than it takes to show that there are over MOST_CHOICES.
 */
struct route_choices {
	const struct route_step *steps;
	uint32_t count;
	bool is_partial; /* the search met a limit, so there may be others */
};

/* Set the graph, and zero the rest. The weights of the graph's exits must not change meanwhile. */
struct call_routes {
	struct call_graph *graph;
	VEC(struct route_choices) found;
	struct map found_index;
	/* Every step from some origins: functions, and indirect calls for all that they call. */
	route_step_vec steps;
	struct multimap steps_to; /* by origin and target */
	struct map origins;
	struct arena arena;
};

void call_routes_free(struct call_routes *routes);

/* Without a known route, they are the calls that are indirect, or that enter the goal's module. */
struct route_choices routes_from(struct call_routes *routes, struct graph_symbol *from,
				 const struct graph_symbol *goal, enum missing_calls missing);

/* The known routes from the `count` callees of one indirect call, which are at least one. */
struct route_choices routes_from_callees(struct call_routes *routes,
					 const struct route_step *callees, size_t count,
					 const struct graph_symbol *goal);

/* The one function that a direct call entered, or NULL if that cannot be told. */
struct graph_symbol *route_callee(const struct call_routes *routes, const struct graph_exit *call,
				  const struct graph_symbol *goal, enum missing_calls missing);
