/* Many runs, of which few are loaded at a time. */
#include "query/view/run_set.h"

#include <assert.h>

#include "query/view/event.h"

static void empty_slot(struct loaded_slot *slot)
{
	view_destroy(slot->view);
	run_destroy(slot->run);
	*slot = (struct loaded_slot){0};
}

static void unload_all(struct run_set *set)
{
	for (size_t i = 0; i < RUN_SET_LOADED; i++)
		empty_slot(&set->slots[i]);
	view_destroy(STEAL(set->chain_amounts));
	for (size_t i = 0; set->bare && i < run_set_count(set); i++)
		view_destroy(set->bare[i]);
	free(STEAL(set->bare));
}

void run_set_free(struct run_set *set)
{
	unload_all(set);
	run_headers_free(&set->list);
	store_close(STEAL(set->store));
}

struct store *run_set_store(const struct run_set *set, size_t index)
{
	return run_set_run(set, index)->sequence ? set->store : NULL;
}

void run_set_filter(struct run_set *set, bool (*keeps)(const struct run *, const void *context),
		    const void *context)
{
	unload_all(set);
	size_t count = 0;
	vec_for_each(run, &set->list.runs) {
		if (keeps(*run, context))
			set->list.runs.items[count++] = *run;
		else
			run_destroy(*run);
	}
	set->list.runs.count = count;
}

void run_set_keep_range(struct run_set *set, size_t first, size_t last)
{
	unload_all(set);
	struct run **runs = set->list.runs.items;
	for (size_t i = 0; i < run_set_count(set); i++) {
		if (i >= first && i <= last)
			runs[i - first] = runs[i];
		else
			run_destroy(runs[i]);
	}
	set->list.runs.count = last - first + 1;
}

void run_set_choose_event(struct run_set *set, struct event_choice choice)
{
	unload_all(set);
	set->bare = xcalloc(run_set_count(set), sizeof(struct view *));
	for (size_t i = 0; i < run_set_count(set); i++) {
		struct view *view = view_create_bare(run_set_run(set, i), choice.name);
		if (!view && choice.or_busiest)
			view = view_create_bare(run_set_run(set, i), NULL);
		if (view && (view->stack_mode == STACKS_ALL || !choice.needs_chains))
			set->bare[i] = view;
		else
			view_destroy(view);
	}
}

static bool slot_has(const struct loaded_slot *slot, size_t index)
{
	return slot->used_at && slot->index == index;
}

/* The slot that has the run, or else the one that was used longest ago. */
static struct loaded_slot *slot_for(struct run_set *set, size_t index)
{
	struct loaded_slot *oldest = set->slots;
	for (struct loaded_slot *slot = set->slots; slot < set->slots + RUN_SET_LOADED; slot++) {
		if (slot_has(slot, index))
			return slot;
		if (slot->used_at < oldest->used_at)
			oldest = slot;
	}
	return oldest;
}

/* Asks for the tables that a view of the event sums, and no others. */
static struct error *request_event(const struct run *header, const char *wanted,
				   struct arena *arena, struct load_request *ret)
{
	const char *name;
	TRY(event_choose(header, wanted, &name));
	AUTO_FREE VEC(bool) events = {0};
	for (size_t p = 0; p < header->profile_count; p++) {
		const struct profile *profile = &header->profiles[p];
		size_t first = events.count;
		vec_extend_to(&events, first + profile->event_count);
		for (size_t i = 0;
		     (i = event_next_selected(profile, name, i)) < profile->event_count; i++)
			events.items[first + i] = true;
	}
	*ret = (struct load_request){header->tag, ARENA_COPY_VEC(arena, &events)};
	return NULL;
}

static struct error *fill_slots(const struct run_set *set, struct loaded_slot *const *slots,
				size_t count)
{
	CLEANUP(arena_free) struct arena arena = {0};
	struct load_request loads[RUN_SET_LOADED] = {0};
	struct run *runs[RUN_SET_LOADED] = {0};
	size_t stored = 0;
	for (size_t i = 0; i < count; i++) {
		size_t index = slots[i]->index;
		if (run_set_store(set, index))
			TRY(request_event(run_set_run(set, index), set->bare[index]->event, &arena,
					  &loads[stored++]));
	}
	if (stored)
		TRY(store_load_several(set->store, loads, stored, runs));
	struct view_request requests[RUN_SET_LOADED] = {0};
	for (size_t i = 0, next = 0; i < count; i++) {
		size_t index = slots[i]->index;
		slots[i]->run = run_set_store(set, index) ? runs[next++] : NULL;
		requests[i].run = slots[i]->run ? slots[i]->run : run_set_run(set, index);
		requests[i].event = set->bare[index]->event;
	}
	struct view *views[RUN_SET_LOADED];
	TRY(view_create_several(requests, count, views));
	for (size_t i = 0; i < count; i++)
		slots[i]->view = views[i];
	return NULL;
}

struct error *run_set_load(struct run_set *set, const size_t *indices, size_t count,
			   const struct view **ret)
{
	assert(count <= RUN_SET_LOADED);
	/* Those that are there go first, so that the others do not take their slots. */
	for (size_t i = 0; i < count; i++) {
		struct loaded_slot *slot = slot_for(set, indices[i]);
		if (slot_has(slot, indices[i]))
			slot->used_at = ++set->clock;
	}
	struct loaded_slot *missing[RUN_SET_LOADED];
	size_t missing_count = 0;
	for (size_t i = 0; i < count; i++) {
		assert(set->bare[indices[i]]);
		struct loaded_slot *slot = slot_for(set, indices[i]);
		if (slot_has(slot, indices[i]))
			continue;
		empty_slot(slot);
		*slot = (struct loaded_slot){.index = indices[i], .used_at = ++set->clock};
		missing[missing_count++] = slot;
	}
	struct error *error = missing_count ? fill_slots(set, missing, missing_count) : NULL;
	for (size_t i = 0; error && i < missing_count; i++)
		empty_slot(missing[i]);
	for (size_t i = 0; i < count; i++)
		ret[i] = slot_for(set, indices[i])->view;
	return error;
}

struct error *run_set_next(struct run_set *set, size_t index, const struct view **ret)
{
	size_t indices[RUN_SET_LOADED] = {index}, count = 1;
	bool is_loaded = slot_for(set, index)->view && slot_for(set, index)->index == index;
	for (size_t next = index + 1;
	     !is_loaded && next < run_set_count(set) && count < RUN_SET_LOADED / 2; next++)
		if (set->bare[next])
			indices[count++] = next;
	const struct view *views[RUN_SET_LOADED];
	TRY(run_set_load(set, indices, count, views));
	*ret = views[0];
	return NULL;
}

/* A copy of a stored run's header, in which the events of its bare view have their chains. */
static struct error *read_chain_counts(struct store *store, const struct view *bare,
				       struct arena *arena, const struct run **ret)
{
	struct run *run = arena_copy(arena, bare->run, 1, sizeof *run);
	struct profile *profiles =
		arena_copy(arena, run->profiles, run->profile_count, sizeof *profiles);
	run->profiles = profiles;
	for (size_t i = 0; i < bare->recording_count; i++) {
		struct profile *profile = &profiles[bare->profiles[i] - bare->run->profiles];
		struct event_profile *events =
			arena_copy(arena, profile->events, profile->event_count, sizeof *events);
		profile->events = events;
		for (struct event_ref ref = {0}; view_next_event(bare, i, &ref);) {
			struct event_profile *event = &events[ref.event];
			event->spot_count = event->range_count = 0;
			TRY(store_chain_counts(store, ref, arena, &event->chains,
					       &event->chain_count));
		}
	}
	*ret = run;
	return NULL;
}

struct error *run_set_chain_amounts(struct run_set *set, size_t index, const struct view **ret)
{
	view_destroy(STEAL(set->chain_amounts));
	CLEANUP(arena_free) struct arena arena = {0};
	const struct run *run = run_set_run(set, index);
	if (run_set_store(set, index))
		TRY(read_chain_counts(set->store, set->bare[index], &arena, &run));
	TRY(view_create(run, set->bare[index]->event, &set->chain_amounts));
	arena_adopt(&set->chain_amounts->arena, &arena);
	*ret = set->chain_amounts;
	return NULL;
}

struct error *run_set_warn_of_unknown_names(struct run_set *set, const struct selection *selection,
					    struct warnings *warnings)
{
	CLEANUP(unknown_names_free) struct unknown_names unknown = unknown_names_of(selection);
	const char *event = NULL;
	for (size_t run = 0; run < run_set_count(set) && unknown.names.count; run++) {
		if (!set->bare[run])
			continue;
		const struct view *view;
		TRY(run_set_next(set, run, &view));
		unknown_names_seek(&unknown, view);
		event = event ? event : set->bare[run]->event;
	}
	unknown_names_warn(&unknown, event, warnings);
	return NULL;
}

static int compare_chain_id(const void *chain, const void *id)
{
	return COMPARE(((const struct chain *)chain)->id, *(const uint64_t *)id);
}

static struct chain_total chain_total_in(const struct event_profile *event, uint64_t id)
{
	struct chain_total total = {0};
	size_t at = lower_bound(event->chains, event->chain_count, sizeof *event->chains, &id,
				compare_chain_id);
	for (; at < event->chain_count && event->chains[at].id == id; at++) {
		total.events += event->chains[at].events;
		total.count += event->chains[at].count;
		timing_add(&total.cycles, &event->chains[at].cycles);
	}
	return total;
}

struct error *run_set_chain(const struct run_set *set, size_t index, uint64_t id,
			    struct repeat *repeats, struct chain_total *ret)
{
	const struct view *view = set->bare[index];
	*ret = (struct chain_total){0};
	for (size_t i = 0; i < view->recording_count; i++) {
		for (struct event_ref ref = {0}; view_next_event(view, i, &ref);) {
			struct chain_total total;
			if (run_set_store(set, index))
				TRY(store_chain_total(set->store, ref, id, &total));
			else
				total = chain_total_in(&view->profiles[i]->events[ref.event], id);
			repeats[i].events += total.events;
			timing_add(&repeats[i].cycles, &total.cycles);
			ret->events += total.events;
			ret->count += total.count;
		}
	}
	return NULL;
}
