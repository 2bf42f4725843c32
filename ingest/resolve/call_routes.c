/* Searches the code for routes. Direct ones are looked up, and a search has a bounded length. */
#include "ingest/resolve/call_routes.h"

#include "base/hash.h"

enum {
	MOST_SEARCH_STEPS = 4096,    /* for one route */
	MOST_SEARCHED_CALLEES = 256, /* of one indirect call; of more, only direct routes count */
};

struct route_search {
	struct call_graph *graph;
	const struct graph_symbol *goal;
	size_t steps_left;
	bool is_partial; /* it has left some exit untried */
};

static bool can_be_missing(struct call_graph *graph, const struct graph_exit *exit,
			   enum missing_calls missing)
{
	return !exit->is_call || missing == MISSING_ANY ||
	       (missing == MISSING_FRAMELESS &&
		call_graph_frame_pointer(graph, exit_location(exit)) != FRAME_POINTER_OWN);
}

/* Of a function's exits, a search tries no more than it can have steps for. */
static bool may_try_exit(struct route_search *search, size_t index)
{
	bool may_try = search->steps_left && index < MOST_SEARCH_STEPS;
	search->is_partial |= !may_try;
	return may_try;
}

static bool leads_to_goal(struct route_search *search, struct graph_symbol *from,
			  enum missing_calls missing, unsigned length)
{
	if (is_same_function(from, search->goal))
		return true;
	if (!length || from->symbol->is_plt)
		return false;
	call_graph_read(search->graph, from);
	for (size_t e = 0; e < from->exit_count && may_try_exit(search, e); e++) {
		const struct graph_exit *exit = &from->exits[e];
		if (!can_be_missing(search->graph, exit, missing))
			continue;
		search->steps_left--;
		for (size_t i = 0; i < exit->target_count; i++)
			if (leads_to_goal(search, exit->targets[i], missing_after(exit, missing),
					  length - 1))
				return true;
	}
	return false;
}

static void add_choice(route_step_vec *steps, struct route_step step)
{
	size_t alike = 0;
	vec_for_each(other, steps)
		alike += (other->exit->weight > 0) == (step.exit->weight > 0);
	if (alike <= MOST_CHOICES)
		vec_push(steps, step);
}

static void add_routes(struct route_search *search, struct graph_symbol *from,
		       enum missing_calls missing, unsigned length, route_step_vec *steps)
{
	for (size_t e = 0; e < from->exit_count && may_try_exit(search, e); e++) {
		struct graph_exit *exit = &from->exits[e];
		for (size_t i = 0; i < exit->target_count; i++) {
			if (leads_to_goal(search, exit->targets[i], missing_after(exit, missing),
					  length) &&
			    can_be_missing(search->graph, exit, missing)) {
				add_choice(steps, (struct route_step){exit, exit->targets[i]});
				break;
			}
		}
	}
}

static uint64_t step_key(const void *origin, const struct graph_symbol *target)
{
	return hash_mix(hash_mix(hash_mix(0, (uintptr_t)origin), target->module),
			target->symbol->owner);
}

/* It goes backwards, because the latest are read first. */
static void index_steps(struct call_routes *routes, const void *origin,
			struct graph_symbol *function)
{
	call_graph_read(routes->graph, function);
	for (size_t e = function->exit_count; e--;) {
		struct graph_exit *exit = &function->exits[e];
		for (size_t i = exit->target_count; i--;) {
			multimap_add(&routes->steps_to, step_key(origin, exit->targets[i]),
				     (uint32_t)routes->steps.count);
			vec_push(&routes->steps, (struct route_step){exit, exit->targets[i]});
		}
	}
}

static void add_direct_routes(const struct call_routes *routes, const void *origin,
			      const struct graph_symbol *goal, enum missing_calls missing,
			      route_step_vec *steps)
{
	const struct graph_exit *last = NULL;
	multimap_for_each(entry, &routes->steps_to, step_key(origin, goal)) {
		struct route_step step = routes->steps.items[entry->value];
		if (step.exit != last && can_be_missing(routes->graph, step.exit, missing))
			add_choice(steps, step);
		last = step.exit;
	}
}

/* `goal` is a function or a module. */
static uint64_t routes_key(const void *origin, const void *goal, enum missing_calls missing)
{
	return hash_mix(hash_mix(hash_mix(0, missing), (uintptr_t)origin), (uintptr_t)goal);
}

/* NULL if they were not sought yet. */
static const struct route_choices *kept_routes(const struct call_routes *routes, uint64_t key)
{
	uint32_t index = map_get(&routes->found_index, key);
	return index < routes->found.count ? &routes->found.items[index] : NULL;
}

static struct route_choices keep_routes(struct call_routes *routes, uint64_t key,
					const route_step_vec *steps, bool is_partial)
{
	struct route_choices choices = {ARENA_COPY_VEC(&routes->arena, steps),
					(uint32_t)steps->count, is_partial};
	map_put(&routes->found_index, key, (uint32_t)routes->found.count);
	vec_push(&routes->found, choices);
	return choices;
}

static struct route_choices known_routes(struct call_routes *routes, struct graph_symbol *from,
					 const struct graph_symbol *goal,
					 enum missing_calls missing)
{
	uint64_t key = routes_key(from, goal, missing);
	const struct route_choices *kept = kept_routes(routes, key);
	if (kept)
		return *kept;
	if (map_add_key(&routes->origins, (uintptr_t)from))
		index_steps(routes, from, from);
	AUTO_FREE route_step_vec steps = {0};
	add_direct_routes(routes, from, goal, missing, &steps);
	struct route_search search = {routes->graph, goal, .steps_left = MOST_SEARCH_STEPS};
	for (unsigned length = 1; length < LONGEST_ROUTE && !steps.count; length++)
		add_routes(&search, from, missing, length, &steps);
	return keep_routes(routes, key, &steps, search.is_partial);
}

static struct route_choices possible_routes(struct call_routes *routes, struct graph_symbol *from,
					    uint32_t module, enum missing_calls missing)
{
	uint64_t key = routes_key(from, &routes->graph->modules[module], missing);
	const struct route_choices *kept = kept_routes(routes, key);
	if (kept)
		return *kept;
	AUTO_FREE route_step_vec steps = {0};
	for (struct graph_exit *exit = from->exits; exit < from->exits + from->exit_count; exit++) {
		bool enters = exit->target_count && module != from->module &&
			      exit->targets[exit->target_count - 1]->module == module;
		if (exit->is_call && (enters || !exit->target_count) &&
		    can_be_missing(routes->graph, exit, missing))
			add_choice(&steps, (struct route_step){exit, NULL});
	}
	return keep_routes(routes, key, &steps, false);
}

struct route_choices routes_from(struct call_routes *routes, struct graph_symbol *from,
				 const struct graph_symbol *goal, enum missing_calls missing)
{
	struct route_choices known = known_routes(routes, from, goal, missing);
	return known.count ? known : possible_routes(routes, from, goal->module, missing);
}

struct route_choices routes_from_callees(struct call_routes *routes,
					 const struct route_step *callees, size_t count,
					 const struct graph_symbol *goal)
{
	const struct graph_exit *call = callees->exit;
	uint64_t key = routes_key(call, goal, MISSING_ANY);
	const struct route_choices *kept = kept_routes(routes, key);
	if (kept)
		return *kept;
	AUTO_FREE route_step_vec steps = {0};
	if (count > MOST_SEARCHED_CALLEES) {
		if (map_add_key(&routes->origins, (uintptr_t)call))
			for (size_t i = count; i--;)
				index_steps(routes, call, callees[i].target);
		add_direct_routes(routes, call, goal, MISSING_ANY, &steps);
		return keep_routes(routes, key, &steps, true);
	}
	bool is_partial = false;
	for (const struct route_step *callee = callees; callee < callees + count; callee++) {
		struct route_choices choices =
			known_routes(routes, callee->target, goal, MISSING_ANY);
		for (size_t i = 0; i < choices.count; i++)
			add_choice(&steps, choices.steps[i]);
		is_partial |= choices.is_partial;
	}
	return keep_routes(routes, key, &steps, is_partial);
}

struct graph_symbol *route_callee(const struct call_routes *routes, const struct graph_exit *call,
				  const struct graph_symbol *goal, enum missing_calls missing)
{
	if (call->target_count == 1 && !call->targets[0]->symbol->is_plt)
		return call->targets[0];
	struct route_search search = {routes->graph, goal, .steps_left = MOST_SEARCH_STEPS};
	for (unsigned length = 0; length < LONGEST_ROUTE; length++)
		for (size_t i = 0; i < call->target_count; i++)
			if (leads_to_goal(&search, call->targets[i], missing, length))
				return call->targets[i];
	/* In a whole stack, what a stub leads to with no way on is the dynamic linker. */
	return call->target_count == 2 && missing != MISSING_NONE ? call->targets[1] : NULL;
}

void call_routes_free(struct call_routes *routes)
{
	vec_free(&routes->found);
	map_free(&routes->found_index);
	vec_free(&routes->steps);
	multimap_free(&routes->steps_to);
	map_free(&routes->origins);
	arena_free(&routes->arena);
}
