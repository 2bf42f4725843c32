/* The runs of a history: totals without loading a run, and views of a few runs at a time. */
#include "query/history/source.h"

#include <assert.h>

#include "base/hash.h"
#include "query/view/event.h"

static void empty_slot(struct source_slot *slot)
{
	view_destroy(slot->view);
	run_destroy(slot->run);
	*slot = (struct source_slot){0};
}

void source_free(struct run_source *source)
{
	for (size_t i = 0; i < SOURCE_SLOTS; i++)
		empty_slot(&source->slots[i]);
	arena_free(&source->arena);
}

static const struct event_profile *event_of_ref(struct event_ref ref)
{
	return &ref.header->profiles[ref.profile].events[ref.event];
}

static const char *event_if_any(const struct run *run, const char *wanted)
{
	const char *name = NULL;
	CLEANUP(error_destroyp) struct error *missing = event_choose(run, wanted, &name);
	return missing ? NULL : name;
}

static struct source_run describe_run(const struct run *run, const char *event, bool needs_stacks,
				      struct arena *arena)
{
	struct event_ref *refs = ARENA_NEW(arena, struct event_ref, run->profile_count);
	const struct profile **profiles =
		ARENA_NEW(arena, const struct profile *, run->profile_count);
	const struct event_profile **recordings =
		ARENA_NEW(arena, const struct event_profile *, run->profile_count);
	struct source_run result = {.event = event,
				    .series = {.profiles = profiles, .recordings = recordings},
				    .refs = refs};
	bool has_stacks = false;
	for (size_t i = 0; i < run->profile_count; i++) {
		struct event_ref ref = {run, i, event_find(&run->profiles[i], event)};
		if (ref.event == run->profiles[i].event_count)
			continue;
		size_t at = result.series.recording_count++;
		refs[at] = ref;
		profiles[at] = &run->profiles[i];
		recordings[at] = event_of_ref(ref);
		result.samples += (double)recordings[at]->samples;
		result.events += (double)recordings[at]->events;
		has_stacks |= recordings[at]->stack_mode == STACKS_ALL;
	}
	return result.events > 0 && (has_stacks || !needs_stacks) ? result : (struct source_run){0};
}

void source_choose_event(struct run_source *source, const char *event)
{
	const struct history_request *request = source->request;
	for (size_t i = 0; i < SOURCE_SLOTS; i++)
		empty_slot(&source->slots[i]);
	source->runs = ARENA_NEW(&source->arena, struct source_run, request->run_count);
	for (size_t i = 0; i < request->run_count; i++) {
		const char *name = event_if_any(request->runs[i], event);
		if (!name && !request->event)
			name = event_if_any(request->runs[i], NULL);
		if (name)
			source->runs[i] = describe_run(request->runs[i], name, !request->symbol,
						       &source->arena);
	}
}

static struct source_slot *find_slot(struct run_source *source, size_t index)
{
	for (struct source_slot *slot = source->slots; slot < source->slots + SOURCE_SLOTS; slot++)
		if (slot->view && slot->index == index)
			return slot;
	return NULL;
}

static struct source_slot *claim_slot(struct run_source *source, size_t index)
{
	struct source_slot *slot = source->slots;
	for (struct source_slot *other = slot; other < source->slots + SOURCE_SLOTS; other++)
		if (other->used_at < slot->used_at)
			slot = other;
	empty_slot(slot);
	*slot = (struct source_slot){.index = index, .used_at = ++source->clock};
	return slot;
}

static struct error *fill_slots(const struct run_source *source, struct source_slot *const *slots,
				size_t count)
{
	const struct history_request *request = source->request;
	const char *tags[SOURCE_SLOTS] = {0};
	struct run *runs[SOURCE_SLOTS] = {0};
	for (size_t i = 0; i < count; i++)
		tags[i] = request->runs[slots[i]->index]->tag;
	if (request->store)
		TRY(store_load_several(request->store, tags, count, runs));
	struct view_request requests[SOURCE_SLOTS] = {0};
	struct view *views[SOURCE_SLOTS];
	for (size_t i = 0; i < count; i++) {
		size_t index = slots[i]->index;
		slots[i]->run = runs[i];
		requests[i] = (struct view_request){runs[i] ? runs[i] : request->runs[index],
						    source->runs[index].event};
	}
	TRY(view_create_several(requests, count, views));
	for (size_t i = 0; i < count; i++)
		slots[i]->view = views[i];
	return NULL;
}

struct error *source_load(struct run_source *source, const size_t *indices, size_t count)
{
	assert(count <= SOURCE_SLOTS);
	/* Those that are there go first, so that the others do not take their slots. */
	for (size_t i = 0; i < count; i++) {
		struct source_slot *slot = find_slot(source, indices[i]);
		if (slot)
			slot->used_at = ++source->clock;
	}
	struct source_slot *missing[SOURCE_SLOTS];
	size_t missing_count = 0;
	for (size_t i = 0; i < count; i++)
		if (!find_slot(source, indices[i]))
			missing[missing_count++] = claim_slot(source, indices[i]);
	return missing_count ? fill_slots(source, missing, missing_count) : NULL;
}

struct error *source_view(struct run_source *source, size_t index, const struct view **ret)
{
	TRY(source_load(source, &index, 1));
	const struct source_slot *slot = find_slot(source, index);
	assert(slot);
	*ret = slot->view;
	return NULL;
}

static int compare_chain_id(const void *chain, const void *id)
{
	return COMPARE(((const struct chain *)chain)->id, *(const uint64_t *)id);
}

struct error *source_chain_total(const struct run_source *source, struct event_ref ref, uint64_t id,
				 struct chain_total *ret)
{
	if (source->request->store)
		return store_chain_total(source->request->store, ref, id, ret);
	const struct event_profile *event = event_of_ref(ref);
	*ret = (struct chain_total){0};
	size_t at = lower_bound(event->chains, event->chain_count, sizeof *event->chains, &id,
				compare_chain_id);
	for (; at < event->chain_count && event->chains[at].id == id; at++) {
		ret->events += event->chains[at].events;
		ret->count += event->chains[at].count;
		timing_add(&ret->cycles, &event->chains[at].cycles);
	}
	return NULL;
}

struct error *source_function_totals(const struct run_source *source, struct event_ref ref,
				     function_total_vec *totals)
{
	if (source->request->store)
		return store_function_totals(source->request->store, ref, totals);
	const struct event_profile *event = event_of_ref(ref);
	totals->count = 0;
	for (size_t i = 0; i < event->spot_count; i++) {
		const struct spot *spot = &event->spots[i];
		const struct function *function =
			module_function_at(&ref.header->modules[spot->at.module], spot->at.address);
		uint64_t name = function && function->display ? hash_text(function->display) : 0;
		vec_push(totals, (struct function_total){name, spot->at.module, spot->samples,
							 spot->events});
	}
	return NULL;
}
