/* Decodes whole runs, side by side, and unites the modules of each one's recordings. */
#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "model/invariants.h"
#include "store/fetch.h"

typedef VEC(struct function) function_vec;
typedef VEC(struct source_file) source_vec;

/* A module of the run, while the recordings add to it. */
struct united_module {
	struct module module;
	uint32_t origin; /* its index in the header */
	function_vec functions;
	source_vec sources;
};

/* Damage that decoding found. Only the store's own thread may make an error of it. */
struct flaw {
	struct key key; /* none if all is well */
	bool is_missing;
};

/* A run's code and its tables are decoded at the same time, so they share nothing that changes. */
struct loader {
	struct fetched_run fetched;

	VEC(struct united_module) modules;
	const uint32_t **places; /* for each recording, the run's index of each of its modules */
	/* All that were decoded, by hash, since repeats share most of them. */
	function_vec functions;
	struct map function_indices;
	struct flaw code_flaw;

	struct profile *profiles;
	struct arena tables;
	struct flaw table_flaw;
};

static void loader_free(struct loader *loader)
{
	vec_for_each(united, &loader->modules) {
		vec_free(&united->functions);
		vec_free(&united->sources);
	}
	vec_free(&loader->modules);
	vec_free(&loader->functions);
	map_free(&loader->function_indices);
	arena_free(&loader->tables);
	fetched_run_free(&loader->fetched);
}

/* `stored` is filled when it is first needed. */
static bool load_function(struct loader *loader, uint64_t module_key, uint64_t hash,
			  struct function_set *stored, struct function *ret)
{
	struct fetched_run *fetched = &loader->fetched;
	uint32_t index = map_get(&loader->function_indices, hash ^ module_key);
	if (index != NO_INDEX) {
		*ret = loader->functions.items[index];
		return true;
	}
	bool is_read = stored->functions.count || fetched_functions(fetched, module_key, stored);
	const struct packed_function *packed = is_read ? function_set_find(stored, hash) : NULL;
	if (!packed || !function_decode(packed->payload, packed->size, &fetched->header->run.arena,
					&fetched->names, ret)) {
		loader->code_flaw = (struct flaw){pack_key(module_key, 0), is_read && !packed};
		return false;
	}
	map_put(&loader->function_indices, hash ^ module_key, (uint32_t)loader->functions.count);
	vec_push(&loader->functions, *ret);
	return true;
}

/* Gives `*module` the functions and sources that one recording brought. */
static bool load_module(struct loader *loader, const struct module_listing *listing,
			const struct source_file *sources, struct module *module)
{
	struct function *functions =
		ARENA_NEW(&loader->fetched.scratch, struct function, listing->function_count);
	CLEANUP(function_set_free) struct function_set stored = {0};
	for (size_t i = 0; i < listing->function_count; i++)
		if (!load_function(loader, module->key, listing->functions[i], &stored,
				   &functions[i]))
			return false;
	module->functions = functions;
	module->function_count = listing->function_count;
	module->sources = sources;
	module->source_count = listing->source_count;
	if (!module_flaw(module))
		return true;
	loader->code_flaw.key = manifest_key(0);
	return false;
}

static bool ends_before(const struct function *left, const struct function *right)
{
	return left->address < right->address && right->address - left->address >= left->size;
}

/*
 * Adds the functions of `module` that are new; where two overlap, the earlier recording's stays. If
 * they are not the same symbol's, as when a JIT has used an address again, nothing is added.
 */
static bool unite_functions(function_vec *known, const struct module *module)
{
	AUTO_FREE function_vec all = {0};
	vec_reserve(&all, known->count + module->function_count);
	size_t old = 0;
	for (size_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];
		while (old < known->count && ends_before(&known->items[old], function))
			vec_push(&all, known->items[old++]);
		if (old == known->count || ends_before(function, &known->items[old]))
			vec_push(&all, *function);
		else if (!text_equal(function->symbol, known->items[old].symbol))
			return false;
	}
	while (old < known->count)
		vec_push(&all, known->items[old++]);
	vec_free(known);
	*known = all;
	all.items = NULL;
	return true;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct source_file *)left)->path,
		      ((const struct source_file *)right)->path);
}

/* Of two files with one path the earlier recording's stays, unless only the later has its text. */
static void unite_sources(source_vec *known, const struct module *module)
{
	size_t count = known->count;
	for (size_t i = 0; i < module->source_count; i++) {
		const struct source_file *source = &module->sources[i];
		size_t at = lower_bound(known->items, count, sizeof *source, source, compare_paths);
		if (at == count || compare_paths(&known->items[at], source) != 0)
			vec_push(known, *source);
		else if (!known->items[at].text && source->text)
			known->items[at] = *source;
	}
	vec_sort(known, compare_paths);
}

/* Returns the index in the run of the module that `module` has joined. */
static uint32_t unite_module(struct loader *loader, uint32_t origin, const struct module *module)
{
	for (uint32_t index = origin;; index++) {
		if (index == loader->modules.count)
			vec_push(&loader->modules,
				 (struct united_module){*module, .origin = origin});
		struct united_module *united = &loader->modules.items[index];
		if (united->origin == origin && unite_functions(&united->functions, module)) {
			unite_sources(&united->sources, module);
			return index;
		}
	}
}

static int compare_range_indices(const void *left, const void *right, void *ranges)
{
	const struct range *all = ranges;
	return range_order(&all[*(const uint32_t *)left], &all[*(const uint32_t *)right]);
}

/* Sorts the ranges, whose modules have new indices, and keeps the chains pointing at them. */
static void sort_ranges(struct event_profile *event, struct range *ranges)
{
	size_t count = event->range_count;
	AUTO_FREE uint32_t *order = xcalloc(count, sizeof *order);
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof *places);
	AUTO_FREE struct range *unsorted = xcalloc(count, sizeof *unsorted);
	memcpy(unsorted, ranges, count * sizeof *ranges);
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	sort_array_with(order, count, sizeof *order, compare_range_indices, unsorted);
	for (uint32_t i = 0; i < count; i++) {
		ranges[i] = unsorted[order[i]];
		places[order[i]] = i;
	}
	struct chain *chains = (struct chain *)event->chains;
	for (size_t i = 0; i < event->chain_count; i++)
		for (uint32_t step = 0; step < chains[i].range_count; step++)
			((uint32_t *)chains[i].ranges)[step] = places[chains[i].ranges[step]];
	sort_array(chains, event->chain_count, sizeof *chains, chain_order);
}

/* The tables were just decoded, so they are still this file's to change. */
static void renumber_modules(struct event_profile *event, const uint32_t *places, size_t count)
{
	struct spot *spots = (struct spot *)event->spots;
	for (size_t i = 0; i < event->spot_count; i++)
		spots[i].at.module = places[spots[i].at.module];
	struct range *ranges = (struct range *)event->ranges;
	for (size_t i = 0; i < event->range_count; i++)
		ranges[i].start.module = places[ranges[i].start.module];
	struct history_node *nodes = (struct history_node *)event->history;
	for (size_t i = 0; i < event->history_count; i++) {
		nodes[i].from.module = places[nodes[i].from.module];
		nodes[i].to.module = places[nodes[i].to.module];
	}
	struct taken_branch *branches = (struct taken_branch *)event->taken_branches;
	for (size_t i = 0; i < event->taken_branch_count; i++) {
		branches[i].from.module = places[branches[i].from.module];
		branches[i].to.module = places[branches[i].to.module];
	}
	struct call_stack_node *calls = (struct call_stack_node *)event->call_stacks;
	for (size_t i = 0; i < event->call_stack_count; i++)
		calls[i].at.module = places[calls[i].at.module];
	for (size_t i = 1; i < count; i++) {
		if (places[i] < places[i - 1]) {
			sort_array(spots, event->spot_count, sizeof *spots, spot_order);
			sort_ranges(event, ranges);
			sort_array(branches, event->taken_branch_count, sizeof *branches,
				   taken_branch_order);
			return;
		}
	}
}

static void load_code(struct loader *loader)
{
	struct fetched_run *fetched = &loader->fetched;
	const struct run *run = &fetched->header->run;
	for (uint32_t m = 0; m < run->module_count; m++)
		vec_push(&loader->modules, (struct united_module){run->modules[m], .origin = m});
	loader->places = ARENA_NEW(&fetched->scratch, const uint32_t *, run->profile_count);
	for (size_t p = 0; p < run->profile_count; p++) {
		const struct stored_recording *recording = &fetched->header->recordings[p];
		uint32_t *places = ARENA_NEW(&fetched->scratch, uint32_t, recording->module_count);
		for (size_t m = 0; m < recording->module_count; m++) {
			struct module module = recording->modules[m];
			if (!load_module(loader, &fetched->recordings[p].listings[m],
					 fetched->recordings[p].sources[m], &module))
				return;
			places[m] = unite_module(loader, recording->run_modules[m], &module);
		}
		loader->places[p] = places;
	}
}

static bool decode_event(const struct fetched_event *fetched, size_t module_count,
			 struct arena *arena, struct event_profile *event)
{
	return tables_decode(&fetched->tables, &fetched->chains, module_count, arena, event) &&
	       (!event->taken_branch_count ||
		taken_branches_decode(&fetched->branches, module_count, arena, event)) &&
	       (!event->call_stack_count ||
		call_stacks_decode(&fetched->call_stacks, module_count, arena, event));
}

static void load_tables(struct loader *loader)
{
	const struct stored_run *header = loader->fetched.header;
	loader->profiles = ARENA_NEW(&loader->tables, struct profile, header->run.profile_count);
	for (size_t p = 0; p < header->run.profile_count; p++) {
		const struct stored_recording *recording = &header->recordings[p];
		struct profile *profile = &loader->profiles[p];
		*profile = recording->profile;
		struct event_profile *events = arena_copy(&loader->tables, profile->events,
							  profile->event_count, sizeof *events);
		profile->events = events;
		for (size_t e = 0; e < profile->event_count; e++) {
			struct fetched_event *event = &loader->fetched.recordings[p].events[e];
			if (event->key.size && !decode_event(event, recording->module_count,
							     &loader->tables, &events[e])) {
				loader->table_flaw.key = event->key;
				return;
			}
			fetched_event_free(event);
		}
	}
}

static void finish_modules(struct loader *loader, struct run *run)
{
	struct module *modules = ARENA_NEW(&run->arena, struct module, loader->modules.count);
	run->modules = modules;
	run->module_count = loader->modules.count;
	vec_for_each(united, &loader->modules) {
		*modules = united->module;
		modules->functions = ARENA_COPY_VEC(&run->arena, &united->functions);
		modules->function_count = united->functions.count;
		modules->sources = ARENA_COPY_VEC(&run->arena, &united->sources);
		modules->source_count = united->sources.count;
		modules++;
	}
	arena_adopt(&run->arena, &loader->fetched.names.arena);
}

static struct run *finish_run(struct loader *loader)
{
	struct stored_run *header = STEAL(loader->fetched.header);
	struct run *run = &header->run;
	for (size_t p = 0; p < run->profile_count; p++)
		for (size_t e = 0; e < loader->profiles[p].event_count; e++)
			renumber_modules((struct event_profile *)&loader->profiles[p].events[e],
					 loader->places[p], header->recordings[p].module_count);
	run->profiles = loader->profiles;
	arena_adopt(&run->arena, &loader->tables);
	finish_modules(loader, run);
	return run;
}

struct loading {
	VEC(struct loader) loaders;
};

static void loading_free(struct loading *loading)
{
	vec_for_each(loader, &loading->loaders)
		loader_free(loader);
	vec_free(&loading->loaders);
}

/* The code takes longest, so that of all runs goes first. */
static void load_part(void *context, size_t index, unsigned worker)
{
	(void)worker;
	const struct loading *loading = context;
	if (index < loading->loaders.count)
		load_code(&loading->loaders.items[index]);
	else
		load_tables(&loading->loaders.items[index - loading->loaders.count]);
}

static bool is_worth_threads(const struct loading *loading)
{
	enum { FEWEST_BYTES = 64 * 1024 };
	size_t bytes = 0;
	vec_for_each(loader, &loading->loaders)
		vec_for_each(event, &loader->fetched.events)
			bytes += (*event)->tables.size;
	return bytes >= FEWEST_BYTES;
}

static struct error *report_flaw(struct store *store, const struct flaw *flaw)
{
	if (!flaw->key.size)
		return NULL;
	return flaw->is_missing ? store_missing(store, flaw->key)
				: store_malformed(store, flaw->key);
}

static struct error *add_run(struct store *store, const struct catalog_entry *entry,
			     const bool *events, struct loading *loading)
{
	vec_push(&loading->loaders, (struct loader){0});
	return store_fetch_run(store, entry, events,
			       &loading->loaders.items[loading->loaders.count - 1].fetched);
}

static struct error *decode_runs(struct store *store, struct loading *loading, struct run **ret)
{
	unsigned threads = is_worth_threads(loading) ? parallel_default_threads() : 1;
	parallel_for(threads, 2 * loading->loaders.count, load_part, loading);
	vec_for_each(loader, &loading->loaders) {
		TRY(report_flaw(store, &loader->code_flaw));
		TRY(report_flaw(store, &loader->table_flaw));
	}
	vec_for_each(loader, &loading->loaders)
		*ret++ = finish_run(loader);
	return NULL;
}

struct error *store_load_entry(struct store *store, const struct catalog_entry *entry,
			       struct run **ret)
{
	CLEANUP(loading_free) struct loading loading = {0};
	TRY(add_run(store, entry, NULL, &loading));
	return decode_runs(store, &loading, ret);
}

struct error *store_load_several(struct store *store, const struct load_request *requests,
				 size_t count, struct run **ret)
{
	CLEANUP(loading_free) struct loading loading = {0};
	for (size_t i = 0; i < count; i++) {
		struct catalog_entry *entry;
		TRY(store_find(store, requests[i].tag, &entry));
		TRY(add_run(store, entry, requests[i].events, &loading));
	}
	return decode_runs(store, &loading, ret);
}

struct error *store_load(struct store *store, const char *tag, struct run **ret)
{
	return store_load_several(store, &(struct load_request){.tag = tag}, 1, ret);
}
