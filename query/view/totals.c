/* What each function of a run cost, by name. */
#include "query/view/totals.h"

#include <assert.h>
#include <math.h>

#include "base/hash.h"
#include "base/text.h"
#include "query/view/event.h"

uint64_t function_key_of(const char *dso, uint64_t name_hash)
{
	return hash_text(dso) + name_hash;
}

uint64_t function_key(const struct view_function *function)
{
	return function_key_of(function->dso, function->symbol ? hash_text(function->display) : 0);
}

bool view_next_event(const struct view *view, size_t recording, struct event_ref *ref)
{
	const struct profile *profile = view->profiles[recording];
	size_t event = event_next_selected(profile, view->event, ref->header ? ref->event + 1 : 0);
	*ref = (struct event_ref){view->run, (size_t)(profile - view->run->profiles), event};
	return event < profile->event_count;
}

struct error *event_function_totals(struct store *store, struct event_ref ref,
				    function_total_vec *totals)
{
	if (store)
		return store_function_totals(store, ref, totals);
	function_totals_derive(&ref.header->profiles[ref.profile].events[ref.event],
			       ref.header->modules, totals);
	return NULL;
}

static void add_recording(struct run_totals *totals, size_t recording,
			  const function_total_vec *parts)
{
	const struct view *view = totals->view;
	const struct run *run = view->run;
	AUTO_FREE uint64_t *module_keys = xcalloc(run->module_count, sizeof *module_keys);
	for (size_t i = 0; i < run->module_count; i++)
		module_keys[i] = function_key_of(run->modules[i].name, 0);
	map_reserve(&totals->by_key, parts->count);
	vec_for_each(part, parts) {
		uint64_t key = module_keys[part->module] + part->name_hash;
		uint32_t at =
			map_get_or_put(&totals->by_key, key, (uint32_t)totals->functions.count);
		if (at == totals->functions.count) {
			struct repeat *repeats =
				ARENA_NEW(&totals->arena, struct repeat, view->recording_count);
			vec_push(&totals->functions,
				 (struct function_sum){key, {.repeats = repeats}});
		}
		struct amount *amount = &totals->functions.items[at].amount;
		double hits = 100 * (double)part->events / fmax((double)view->events, 1);
		((struct repeat *)amount->repeats)[recording].events += (double)part->events;
		amount->events += (double)part->events;
		amount->samples += (double)part->samples;
		amount->hits += hits;
		totals->module_hits[part->module] += hits;
	}
}

struct error *run_totals_read(struct store *store, const struct view *view, struct run_totals *ret)
{
	*ret = (struct run_totals){.view = view};
	ret->module_hits = ARENA_NEW(&ret->arena, double, view->run->module_count);
	AUTO_FREE function_total_vec parts = {0};
	for (size_t i = 0; i < view->recording_count; i++) {
		for (struct event_ref ref = {0}; view_next_event(view, i, &ref);) {
			TRY(event_function_totals(store, ref, &parts));
			add_recording(ret, i, &parts);
		}
	}
	return NULL;
}

void run_totals_derive(const struct view *view, struct run_totals *ret)
{
	CLEANUP(error_destroyp) struct error *error = run_totals_read(NULL, view, ret);
	assert(!error);
}

void run_totals_free(struct run_totals *totals)
{
	vec_free(&totals->functions);
	map_free(&totals->by_key);
	arena_free(&totals->arena);
}

const struct amount *run_totals_find(const struct run_totals *totals, uint64_t key)
{
	uint32_t at = map_get(&totals->by_key, key);
	return at == NO_INDEX ? NULL : &totals->functions.items[at].amount;
}

static bool has_modules_of(const struct run *run, const struct run *other, const double *other_hits)
{
	CLEANUP(map_free) struct map names = {0}, builds = {0};
	for (size_t i = 0; i < run->module_count; i++) {
		uint64_t name = hash_text(run->modules[i].name);
		map_put(&names, name, 0);
		map_put(&builds, hash_mix(name, run->modules[i].key), 0);
	}
	for (size_t i = 0; i < other->module_count; i++) {
		uint64_t name = hash_text(other->modules[i].name);
		bool found = map_get(&builds, hash_mix(name, other->modules[i].key)) != NO_INDEX;
		bool rebuilt = map_get(&names, name) != NO_INDEX;
		if (!found && (rebuilt || other_hits[i] >= NOTABLE_MODULE_HITS))
			return false;
	}
	return true;
}

bool runs_share_build(const struct run *left, const double *left_hits, const struct run *right,
		      const double *right_hits)
{
	return has_modules_of(left, right, right_hits) && has_modules_of(right, left, left_hits);
}
