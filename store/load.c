/* Loads a whole run, and unites the modules of its recordings. */
#include <string.h>

#include "base/text.h"
#include "store/internal.h"
#include "store/invariants.h"

typedef VEC(struct function) function_vec;
typedef VEC(struct source_file) source_vec;

/* A module of the run, while the recordings add to it. */
struct united_module {
	struct module module;
	uint32_t origin; /* its index in the header */
	function_vec functions;
	source_vec sources;
};

struct loader {
	struct store *store;
	struct stored_run *header;
	struct arena scratch;
	struct intern names;
	VEC(struct united_module) modules;
	/* All that was decoded, by hash, since repeats share most of it. */
	function_vec functions;
	source_vec sources;
	struct map function_indices, source_indices;
};

static void loader_free(struct loader *loader)
{
	vec_for_each(united, &loader->modules) {
		vec_free(&united->functions);
		vec_free(&united->sources);
	}
	vec_free(&loader->modules);
	vec_free(&loader->functions);
	vec_free(&loader->sources);
	map_free(&loader->function_indices);
	map_free(&loader->source_indices);
	intern_free(&loader->names);
	arena_free(&loader->scratch);
	header_destroy(loader->header);
}

/* `stored` is filled when it is first needed. */
static struct error *load_function(struct loader *loader, uint64_t module_key, uint64_t hash,
				   struct function_set *stored, struct function *ret)
{
	uint32_t index = map_get(&loader->function_indices, hash ^ module_key);
	if (index != NO_INDEX) {
		*ret = loader->functions.items[index];
		return NULL;
	}
	if (!stored->functions.count)
		TRY(store_read_functions(loader->store, module_key, stored));
	const struct packed_function *packed = function_set_find(stored, hash);
	if (!packed)
		return store_missing(loader->store, pack_key(module_key, 0));
	if (!function_decode(packed->payload, packed->size, &loader->header->run.arena,
			     &loader->names, ret))
		return store_malformed(loader->store, pack_key(module_key, 0));
	map_put(&loader->function_indices, hash ^ module_key, (uint32_t)loader->functions.count);
	vec_push(&loader->functions, *ret);
	return NULL;
}

static struct error *load_source(struct loader *loader, const struct listed_source *listed,
				 struct source_file *ret)
{
	uint32_t index = map_get(&loader->source_indices, listed->hash);
	if (index != NO_INDEX) {
		*ret = loader->sources.items[index];
	} else {
		struct key key = source_key(listed->hash);
		TRY(store_fetch(loader->store, key));
		if (!source_decode(&loader->store->payload, &loader->header->run.arena, ret))
			return store_malformed(loader->store, key);
		map_put(&loader->source_indices, listed->hash, (uint32_t)loader->sources.count);
		vec_push(&loader->sources, *ret);
	}
	ret->path = intern_text(&loader->names, listed->path);
	return NULL;
}

/* Gives `*module` the functions and sources that one recording brought. */
static struct error *load_module(struct loader *loader, const struct module_listing *listing,
				 struct module *module)
{
	struct function *functions =
		ARENA_NEW(&loader->scratch, struct function, listing->function_count);
	CLEANUP(function_set_free) struct function_set stored = {0};
	for (size_t i = 0; i < listing->function_count; i++)
		TRY(load_function(loader, module->key, listing->functions[i], &stored,
				  &functions[i]));
	struct source_file *sources =
		ARENA_NEW(&loader->scratch, struct source_file, listing->source_count);
	for (size_t i = 0; i < listing->source_count; i++)
		TRY(load_source(loader, &listing->sources[i], &sources[i]));
	module->functions = functions;
	module->function_count = listing->function_count;
	module->sources = sources;
	module->source_count = listing->source_count;
	return module_flaw(module) ? store_malformed(loader->store, manifest_key(0)) : NULL;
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
	for (size_t i = 1; i < count; i++) {
		if (places[i] < places[i - 1]) {
			sort_array(spots, event->spot_count, sizeof *spots, spot_order);
			sort_ranges(event, ranges);
			return;
		}
	}
}

static struct error *load_event(struct loader *loader, uint64_t hash, size_t module_count,
				struct event_profile *event)
{
	struct store *store = loader->store;
	store->chains.count = 0;
	if (event->chain_count)
		TRY(store_read_chains(store, hash, 0, UINT64_MAX));
	struct key key = event_key(hash, PART_TABLES);
	TRY(store_fetch(store, key));
	if (!tables_decode(&store->payload, &store->chains, module_count,
			   &loader->header->run.arena, event))
		return store_malformed(store, key);
	return NULL;
}

static struct error *load_recording(struct loader *loader, const struct stored_recording *recording,
				    struct profile *ret)
{
	const struct module_listing *listings;
	TRY(store_read_manifest(loader->store, recording, &loader->scratch, &listings));
	uint32_t *places = ARENA_NEW(&loader->scratch, uint32_t, recording->module_count);
	for (size_t m = 0; m < recording->module_count; m++) {
		struct module module = recording->modules[m];
		TRY(load_module(loader, &listings[m], &module));
		places[m] = unite_module(loader, recording->run_modules[m], &module);
	}
	*ret = recording->profile;
	struct event_profile *events = arena_copy(&loader->header->run.arena, ret->events,
						  ret->event_count, sizeof *events);
	for (size_t e = 0; e < ret->event_count; e++) {
		TRY(load_event(loader, recording->event_hashes[e], recording->module_count,
			       &events[e]));
		renumber_modules(&events[e], places, recording->module_count);
	}
	ret->events = events;
	return NULL;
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
	arena_adopt(&run->arena, &loader->names.arena);
}

struct error *store_load_entry(struct store *store, const struct catalog_entry *entry,
			       struct run **ret)
{
	CLEANUP(loader_free) struct loader loader = {.store = store};
	TRY(store_read_header(store, entry, &loader.header));
	struct run *run = &loader.header->run;
	for (uint32_t m = 0; m < run->module_count; m++)
		vec_push(&loader.modules, (struct united_module){run->modules[m], .origin = m});
	struct profile *profiles = ARENA_NEW(&run->arena, struct profile, run->profile_count);
	for (size_t p = 0; p < run->profile_count; p++)
		TRY(load_recording(&loader, &loader.header->recordings[p], &profiles[p]));
	run->profiles = profiles;
	finish_modules(&loader, run);
	loader.header = NULL;
	*ret = run;
	return NULL;
}

struct error *store_load(struct store *store, const char *tag, struct run **ret)
{
	struct catalog_entry *entry;
	TRY(store_find(store, tag, &entry));
	return store_load_entry(store, entry, ret);
}
