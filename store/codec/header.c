/* Encodes and decodes run headers. */
#include "store/codec/header.h"

#include <math.h>

#include "base/hash.h"
#include "base/vec.h"
#include "store/codec/fields.h"

/*
 * Lower bounds on encoded sizes, which bound the counts in a header before anything is allocated.
 */
enum { MIN_META = 2, MIN_MODULE = 12, MIN_EVENT = 40, MIN_RECORDING = 24 };

/* Just large enough for an arena to allocate it on its own. */
static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
	buffer_add_varint(out, count);
	for (size_t i = 0; i < count; i++)
		buffer_add_varint(out, numbers[i]);
}

/* Numbers past `count`, which a later format may add, are ignored. */
static void get_numbers(struct cursor *cur, uint64_t *numbers, size_t count)
{
	size_t present = get_count(cur, 1);
	for (size_t i = 0; i < present; i++) {
		uint64_t number = cursor_varint(cur);
		if (i < count)
			numbers[i] = number;
	}
}

static const char *get_text(struct cursor *cur, struct arena *arena)
{
	return arena_strdup(arena, cursor_string(cur));
}

static void encode_module(const struct module *module, struct buffer *out)
{
	put_string(out, module->name);
	put_string(out, module->path);
	put_string(out, module->build_id);
	buffer_add_u64(out, module->key);
	buffer_add_varint(out, module->isa);
	buffer_add_varint(out, module->decoder);
	buffer_add_varint(out, module->resolved);
	buffer_add_varint(out, module->has_all_sources);
}

static bool decode_module(struct cursor cur, struct arena *arena, struct module *ret)
{
	ret->name = get_text(&cur, arena);
	ret->path = get_text(&cur, arena);
	ret->build_id = get_text(&cur, arena);
	ret->key = cursor_u64(&cur);
	/* A later version may know more instruction sets. Their code is only not disassembled. */
	const uint64_t isa = cursor_varint(&cur);
	ret->isa = isa < ISA_COUNT ? (enum isa)isa : ISA_UNKNOWN;
	ret->decoder = get_below(&cur, UINT64_MAX);
	ret->resolved = get_below(&cur, 2);
	ret->has_all_sources = cur.left && get_below(&cur, 2);
	return !cur.overrun;
}

static void encode_event(const struct event_profile *event, uint64_t hash, struct buffer *out)
{
	const struct outcomes *outcomes = &event->taken.outcomes;
	const uint64_t numbers[] = {
		event->period,	     event->frequency,	   event->samples,
		event->events,	     event->branches,	   event->stack_mode,
		event->stack_depth,  event->spot_count,	   event->range_count,
		event->chain_count,  event->history_count, event->taken.cond_backward,
		event->taken.cycles, outcomes->predicted,  outcomes->mispredicted,
		outcomes->aborted,   outcomes->cross_2m,   outcomes->cross_4k,
	};
	put_string(out, event->name);
	buffer_add_u64(out, hash);
	buffer_add(out, &event->unchained, sizeof event->unchained);
	for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
		buffer_add_varint(out, numbers[i]);
	put_numbers(out, event->dropped, DROP_REASON_COUNT);
	put_numbers(out, event->taken.by_kind, BRANCH_KIND_COUNT);
	buffer_add_varint(out, event->taken_branch_count);
	buffer_add_varint(out, event->call_stack_count);
	buffer_add_varint(out, event->callers);
}

static bool decode_event(struct cursor cur, struct arena *arena, struct event_profile *ret,
			 uint64_t *hash)
{
	ret->name = get_text(&cur, arena);
	ret->whole_name = event_whole_name(ret->name, arena);
	*hash = cursor_u64(&cur);
	uint64_t unchained = cursor_u64(&cur);
	memcpy(&ret->unchained, &unchained, sizeof unchained);
	ret->period = cursor_varint(&cur);
	ret->frequency = cursor_varint(&cur);
	ret->samples = cursor_varint(&cur);
	ret->events = cursor_varint(&cur);
	ret->branches = cursor_varint(&cur);
	ret->stack_mode = (enum stack_mode)get_below(&cur, STACKS_CALL_STACK + 1);
	ret->stack_depth = get_below(&cur, UINT64_MAX);
	ret->spot_count = get_below(&cur, NO_INDEX);
	ret->range_count = get_below(&cur, NO_INDEX);
	ret->chain_count = get_below(&cur, NO_INDEX);
	ret->history_count = get_below(&cur, NO_INDEX);
	ret->taken.cond_backward = cursor_varint(&cur);
	ret->taken.cycles = cursor_varint(&cur);
	ret->taken.outcomes.predicted = cursor_varint(&cur);
	ret->taken.outcomes.mispredicted = cursor_varint(&cur);
	ret->taken.outcomes.aborted = cursor_varint(&cur);
	ret->taken.outcomes.cross_2m = cursor_varint(&cur);
	ret->taken.outcomes.cross_4k = cursor_varint(&cur);
	get_numbers(&cur, ret->dropped, DROP_REASON_COUNT);
	get_numbers(&cur, ret->taken.by_kind, BRANCH_KIND_COUNT);
	/* Format 1 ends here. */
	if (cur.left) {
		ret->taken_branch_count = get_below(&cur, NO_INDEX);
		ret->call_stack_count = get_below(&cur, NO_INDEX);
		ret->callers = (enum caller_source)get_below(&cur, CALLERS_UNWOUND + 1);
	}
	return !cur.overrun && isfinite(ret->unchained);
}

static void encode_recording(const struct stored_recording *recording, struct buffer *out)
{
	const struct profile *profile = &recording->profile;
	CLEANUP(buffer_free) struct buffer body = {0};
	put_string(out, profile->path);
	buffer_add_u64(out, profile->fingerprint);
	buffer_add_signed_varint(out, profile->recorded_at);
	put_string(out, profile->processor);
	put_string(out, profile->host);
	put_string(out, profile->command);
	buffer_add_varint(out, profile->software);
	buffer_add_varint(out, profile->lost);
	buffer_add_varint(out, profile->throttled);
	buffer_add_u64(out, recording->manifest);
	buffer_add_varint(out, recording->module_count);
	for (size_t i = 0; i < recording->module_count; i++) {
		encode_module(&recording->modules[i], &body);
		put_section(out, &body);
	}
	buffer_add_varint(out, profile->event_count);
	for (size_t i = 0; i < profile->event_count; i++) {
		encode_event(&profile->events[i], recording->event_hashes[i], &body);
		put_section(out, &body);
	}
}

static bool decode_recording(struct cursor cur, struct arena *arena, struct stored_recording *ret)
{
	struct profile *profile = &ret->profile;
	profile->path = get_text(&cur, arena);
	profile->fingerprint = cursor_u64(&cur);
	profile->recorded_at = cursor_signed_varint(&cur);
	profile->processor = get_text(&cur, arena);
	profile->host = get_text(&cur, arena);
	profile->command = get_text(&cur, arena);
	profile->software = get_below(&cur, 2);
	profile->lost = cursor_varint(&cur);
	profile->throttled = cursor_varint(&cur);
	ret->manifest = cursor_u64(&cur);

	ret->module_count = get_count(&cur, MIN_MODULE);
	struct module *modules = ARENA_NEW(arena, struct module, ret->module_count);
	for (size_t i = 0; i < ret->module_count; i++)
		if (!decode_module(get_section(&cur), arena, &modules[i]))
			return false;
	ret->modules = modules;

	profile->event_count = get_count(&cur, MIN_EVENT);
	struct event_profile *events = ARENA_NEW(arena, struct event_profile, profile->event_count);
	uint64_t *hashes = ARENA_NEW(arena, uint64_t, profile->event_count);
	for (size_t i = 0; i < profile->event_count; i++)
		if (!decode_event(get_section(&cur), arena, &events[i], &hashes[i]))
			return false;
	profile->events = events;
	ret->event_hashes = hashes;
	return !cur.overrun;
}

void header_encode(const struct stored_run *header, struct buffer *out)
{
	const struct run *run = &header->run;
	CLEANUP(buffer_free) struct buffer body = {0};
	put_string(out, run->tag);
	buffer_add_varint(out, run->sequence);
	buffer_add_varint(out, header->generation);
	buffer_add_signed_varint(out, run->ingested_at);
	buffer_add_varint(out, run->meta_count);
	for (size_t i = 0; i < run->meta_count; i++) {
		put_string(out, run->meta[i].key);
		put_string(out, run->meta[i].value);
	}
	buffer_add_varint(out, run->profile_count);
	for (size_t i = 0; i < run->profile_count; i++) {
		encode_recording(&header->recordings[i], &body);
		put_section(out, &body);
	}
}

static bool decode_meta(struct cursor *cur, struct run *run)
{
	run->meta_count = get_count(cur, MIN_META);
	struct meta *meta = ARENA_NEW(&run->arena, struct meta, run->meta_count);
	for (size_t i = 0; i < run->meta_count; i++) {
		meta[i].key = get_text(cur, &run->arena);
		meta[i].value = get_text(cur, &run->arena);
		if (i && strcmp(meta[i - 1].key, meta[i].key) >= 0)
			return false;
	}
	run->meta = meta;
	return true;
}

/*
 * Gives the run one module for each key. Two modules of one recording stay apart even so, since its
 * tables may have the same address in both.
 */
static void unite_modules(struct run *run, struct stored_recording *recordings)
{
	AUTO_FREE VEC(struct module) modules = {0};
	CLEANUP(map_free) struct map indices = {0};
	CLEANUP(map_free) struct map repeats = {0};
	for (size_t r = 0; r < run->profile_count; r++) {
		uint32_t *places = ARENA_NEW(&run->arena, uint32_t, recordings[r].module_count);
		map_clear(&repeats);
		for (size_t m = 0; m < recordings[r].module_count; m++) {
			const struct module *module = &recordings[r].modules[m];
			uint32_t repeat = map_get_or_put(&repeats, module->key, 0);
			map_put(&repeats, module->key, repeat + 1);
			uint64_t identity[] = {module->key, repeat};
			places[m] = map_get_or_put(&indices, hash_bytes(identity, sizeof identity),
						   (uint32_t)modules.count);
			if (places[m] == modules.count)
				vec_push(&modules, *module);
		}
		recordings[r].run_modules = places;
	}
	run->modules = ARENA_COPY_VEC(&run->arena, &modules);
	run->module_count = modules.count;
}

struct stored_run *header_decode(const struct buffer *payload)
{
	CLEANUP(header_destroyp) struct stored_run *header = xcalloc(1, sizeof *header);
	struct run *run = &header->run;
	struct arena *arena = &run->arena;
	struct cursor cur = cursor_over(payload->data, payload->size);
	run->tag = get_text(&cur, arena);
	run->sequence = cursor_varint(&cur);
	header->generation = cursor_varint(&cur);
	run->ingested_at = cursor_signed_varint(&cur);
	if (!decode_meta(&cur, run))
		return NULL;
	size_t count = run->profile_count = get_count(&cur, MIN_RECORDING);
	struct stored_recording *recordings = ARENA_NEW(arena, struct stored_recording, count);
	struct profile *profiles = ARENA_NEW(arena, struct profile, count);
	for (size_t i = 0; i < count; i++) {
		if (!decode_recording(get_section(&cur), arena, &recordings[i]))
			return NULL;
		profiles[i] = recordings[i].profile;
	}
	if (!count)
		return NULL;
	run->profiles = profiles;
	header->recordings = recordings;
	unite_modules(run, recordings);
	return STEAL(header);
}

void header_destroy(struct stored_run *header)
{
	run_destroy(header ? &header->run : NULL);
}
