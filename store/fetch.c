/* This part of loading is serial, so it leaves the slow decoding to load.c. */
#include "store/fetch.h"

struct fetcher {
	struct store *store;
	struct fetched_run *run;
	const bool *next_event; /* whether it is wanted; NULL if all are */
	/* All that were decoded, by hash, since repeats share most of them. */
	VEC(struct source_file) sources;
	struct map source_indices;
};

static void fetcher_free(struct fetcher *fetcher)
{
	vec_free(&fetcher->sources);
	map_free(&fetcher->source_indices);
}

static struct buffer take_buffer(struct buffer *buffer)
{
	struct buffer taken = *buffer;
	*buffer = (struct buffer){0};
	return taken;
}

static bool is_pack_of(const struct key *key, uint64_t module_key)
{
	return key->size && key->bytes[0] == KEY_PACK && key_first_number(key) == module_key;
}

static struct error *fetch_packs(struct store *store, uint64_t module_key, struct fetched_run *run)
{
	if (map_get(&run->first_pack, module_key) != NO_INDEX)
		return NULL;
	map_put(&run->first_pack, module_key, (uint32_t)run->packs.count);
	for (struct key from = pack_key(module_key, 0), key;; from = key_after(&key)) {
		TRY(store_seek(store, &from, &key));
		if (!is_pack_of(&key, module_key))
			return NULL;
		vec_push(&run->packs, (struct fetched_pack){key, take_buffer(&store->record)});
	}
}

bool fetched_functions(const struct fetched_run *fetched, uint64_t module_key,
		       struct function_set *set)
{
	CLEANUP(buffer_free) struct buffer payload = {0};
	for (size_t i = map_get(&fetched->first_pack, module_key);
	     i < fetched->packs.count && is_pack_of(&fetched->packs.items[i].key, module_key);
	     i++) {
		const struct fetched_pack *pack = &fetched->packs.items[i];
		if (record_unseal(&pack->key, &pack->record, &payload) &&
		    !pack_decode(&payload, set))
			return false;
	}
	return true;
}

static struct error *fetch_source(struct fetcher *fetcher, const struct listed_source *listed,
				  struct source_file *ret)
{
	uint32_t index = map_get(&fetcher->source_indices, listed->hash);
	if (index != NO_INDEX) {
		*ret = fetcher->sources.items[index];
	} else {
		struct key key = source_key(listed->hash);
		TRY(store_fetch(fetcher->store, key));
		if (!source_decode(&fetcher->store->payload, &fetcher->run->header->run.arena, ret))
			return store_malformed(fetcher->store, key);
		map_put(&fetcher->source_indices, listed->hash, (uint32_t)fetcher->sources.count);
		vec_push(&fetcher->sources, *ret);
	}
	ret->path = intern_text(&fetcher->run->names, listed->path);
	return NULL;
}

static struct error *fetch_module(struct fetcher *fetcher, uint64_t key,
				  const struct module_listing *listing,
				  const struct source_file **ret)
{
	if (listing->function_count)
		TRY(fetch_packs(fetcher->store, key, fetcher->run));
	struct source_file *sources =
		ARENA_NEW(&fetcher->run->scratch, struct source_file, listing->source_count);
	for (size_t i = 0; i < listing->source_count; i++)
		TRY(fetch_source(fetcher, &listing->sources[i], &sources[i]));
	*ret = sources;
	return NULL;
}

static struct error *fetch_payload(struct store *store, struct key key, struct buffer *ret)
{
	TRY(store_fetch(store, key));
	*ret = take_buffer(&store->payload);
	return NULL;
}

static struct error *fetch_event(struct store *store, uint64_t hash,
				 const struct event_profile *event, struct fetched_event *ret)
{
	if (event->taken_branch_count)
		TRY(fetch_payload(store, event_key(hash, PART_BRANCHES), &ret->branches));
	if (event->call_stack_count)
		TRY(fetch_payload(store, event_key(hash, PART_CALL_STACKS), &ret->call_stacks));
	if (event->chain_count) {
		TRY(store_read_chains(store, hash, 0, UINT64_MAX));
		ret->chains = store->chains;
		store->chains = (chain_vec){0};
	}
	ret->key = event_key(hash, PART_TABLES);
	return fetch_payload(store, ret->key, &ret->tables);
}

static struct error *fetch_recording(struct fetcher *fetcher,
				     const struct stored_recording *recording,
				     struct fetched_recording *ret)
{
	struct arena *scratch = &fetcher->run->scratch;
	TRY(store_read_manifest(fetcher->store, recording, scratch, &ret->listings));
	ret->sources = ARENA_NEW(scratch, const struct source_file *, recording->module_count);
	for (size_t m = 0; m < recording->module_count; m++)
		TRY(fetch_module(fetcher, recording->modules[m].key, &ret->listings[m],
				 &ret->sources[m]));
	ret->events = ARENA_NEW(scratch, struct fetched_event, recording->profile.event_count);
	for (size_t e = 0; e < recording->profile.event_count; e++) {
		/* The header was just decoded, so it is still this file's to change. */
		struct event_profile *event = (struct event_profile *)&recording->profile.events[e];
		bool is_wanted = !fetcher->next_event || *fetcher->next_event++;
		if (!is_wanted || fetcher->store->leaves_out_calls)
			event->taken_branch_count = event->call_stack_count = 0;
		if (!is_wanted) {
			event->spot_count = event->range_count = 0;
			event->chain_count = event->history_count = 0;
			continue;
		}
		vec_push(&fetcher->run->events, &ret->events[e]);
		TRY(fetch_event(fetcher->store, recording->event_hashes[e], event,
				&ret->events[e]));
	}
	return NULL;
}

void store_leave_out_calls(struct store *store)
{
	store->leaves_out_calls = true;
}

struct error *store_fetch_run(struct store *store, const struct catalog_entry *entry,
			      const bool *events, struct fetched_run *ret)
{
	CLEANUP(fetcher_free) struct fetcher fetcher = {store, ret, .next_event = events};
	TRY(store_read_header(store, entry, &ret->header));
	size_t count = ret->header->run.profile_count;
	ret->recordings = ARENA_NEW(&ret->scratch, struct fetched_recording, count);
	for (size_t p = 0; p < count; p++)
		TRY(fetch_recording(&fetcher, &ret->header->recordings[p], &ret->recordings[p]));
	return NULL;
}

void fetched_event_free(struct fetched_event *event)
{
	buffer_free(&event->tables);
	buffer_free(&event->branches);
	buffer_free(&event->call_stacks);
	vec_free(&event->chains);
}

void fetched_run_free(struct fetched_run *fetched)
{
	vec_for_each(pack, &fetched->packs)
		buffer_free(&pack->record);
	vec_for_each(event, &fetched->events)
		fetched_event_free(*event);
	vec_free(&fetched->packs);
	vec_free(&fetched->events);
	map_free(&fetched->first_pack);
	intern_free(&fetched->names);
	arena_free(&fetched->scratch);
	header_destroy(fetched->header);
}
