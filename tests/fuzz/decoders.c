/*
 * Fuzzes the store's decoders, behind the checksum that would stop nearly every input. The first
 * byte picks a decoder. If its top bit is clear the rest is the payload; if not, it is a list of
 * edits to a valid payload, so that no seeds are needed. What decodes must survive encoding again.
 */
#include <string.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "store/codec/catalog.h"
#include "store/codec/code_codec.h"
#include "store/codec/header.h"
#include "store/codec/pack.h"
#include "store/codec/table_codec.h"
#include "tests/support/seeded_run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { EDITS = 0x80 };

/* `valid` is a run for the sizes that a decoder is told. */
struct trial {
	const struct run *valid;
	struct arena arena;
	struct buffer again, first, second;
};

static void trial_free(struct trial *trial)
{
	arena_free(&trial->arena);
	buffer_free(&trial->again);
	buffer_free(&trial->first);
	buffer_free(&trial->second);
}

static void check(bool condition)
{
	if (!condition)
		abort();
}

static void check_same_texts(struct trial *trial)
{
	check(strcmp(buffer_text(&trial->first), buffer_text(&trial->second)) == 0);
}

static const struct event_profile *valid_event(const struct trial *trial)
{
	return trial->valid->profiles->events;
}

static void encode_function(const struct function *function, struct buffer *out)
{
	CLEANUP(function_encoder_destroyp)
	struct function_encoder *encoder = function_encoder_create();
	function_encode(encoder, function, out);
}

static void make_function(struct trial *trial, struct buffer *out)
{
	encode_function(trial->valid->modules->functions, out);
}

static void try_function(struct trial *trial, const struct buffer *payload)
{
	CLEANUP(intern_free) struct intern names = {0};
	struct function function, again;
	if (!function_decode(payload->data, payload->size, &trial->arena, &names, &function))
		return;
	describe_function(&function, &trial->first);
	encode_function(&function, &trial->again);
	check(function_decode(trial->again.data, trial->again.size, &trial->arena, &names, &again));
	describe_function(&again, &trial->second);
	check_same_texts(trial);
}

static void make_pack(struct trial *trial, struct buffer *out)
{
	CLEANUP(function_set_free) struct function_set set = {0};
	make_function(trial, &trial->again);
	function_set_add(&set, &(struct packed_function){1, trial->again.data, trial->again.size});
	pack_encode(&set, &(size_t){0}, out);
}

static void try_pack(struct trial *trial, const struct buffer *payload)
{
	(void)trial;
	CLEANUP(function_set_free) struct function_set set = {0};
	if (pack_decode(payload, &set))
		vec_for_each(function, &set.functions)
			check(function->hash == hash_bytes(function->payload, function->size));
}

static void make_source(struct trial *trial, struct buffer *out)
{
	struct source_file source;
	source_file_init(&trial->arena, "a.c", "a\n\nb", 4, true, &source);
	source_encode(&source, out);
}

static void try_source(struct trial *trial, const struct buffer *payload)
{
	struct source_file source;
	if (source_decode(payload, &trial->arena, &source)) {
		check(!source.text || !source.text[source.text_size]);
		buffer_add(&trial->first, source.line_hashes, source.line_count * sizeof(uint32_t));
	}
}

static void make_manifest(struct trial *trial, struct buffer *out)
{
	(void)trial;
	const struct module_listing listings[2] = {
		{(uint64_t[]){1, 2}, 2, &(struct listed_source){"a.c", 3}, 1}};
	manifest_encode(listings, 2, out);
}

static void try_manifest(struct trial *trial, const struct buffer *payload)
{
	const struct module_listing *listings;
	if (manifest_decode(payload, 2, &trial->arena, &listings)) {
		manifest_encode(listings, 2, &trial->again);
		check(manifest_decode(&trial->again, 2, &trial->arena, &listings));
	}
}

static void make_tables(struct trial *trial, struct buffer *out)
{
	tables_encode(valid_event(trial), out);
}

static bool describe_tables(struct trial *trial, const struct buffer *payload,
			    struct event_profile *event, struct buffer *out)
{
	*event = *valid_event(trial);
	AUTO_FREE chain_vec chains = {0};
	for (size_t i = 0; i < event->chain_count; i++)
		vec_push(&chains, event->chains[i]);
	if (!tables_decode(payload, &chains, trial->valid->module_count, &trial->arena, event))
		return false;
	struct profile profile = *trial->valid->profiles;
	profile.events = event;
	profile.event_count = 1;
	describe_profile(&(struct run){.profiles = &profile, .modules = trial->valid->modules}, 0,
			 out);
	return true;
}

static void try_tables(struct trial *trial, const struct buffer *payload)
{
	struct event_profile event;
	if (!describe_tables(trial, payload, &event, &trial->first))
		return;
	tables_encode(&event, &trial->again);
	check(describe_tables(trial, &trial->again, &event, &trial->second));
	check_same_texts(trial);
}

static void make_branches(struct trial *trial, struct buffer *out)
{
	taken_branches_encode(valid_event(trial), out);
}

static void try_branches(struct trial *trial, const struct buffer *payload)
{
	struct event_profile event = *valid_event(trial);
	size_t modules = trial->valid->module_count;
	if (!taken_branches_decode(payload, modules, &trial->arena, &event))
		return;
	taken_branches_encode(&event, &trial->again);
	check(taken_branches_decode(&trial->again, modules, &trial->arena, &event));
}

static void make_call_stacks(struct trial *trial, struct buffer *out)
{
	call_stacks_encode(valid_event(trial), out);
}

static void try_call_stacks(struct trial *trial, const struct buffer *payload)
{
	struct event_profile event = *valid_event(trial);
	size_t modules = trial->valid->module_count;
	if (!call_stacks_decode(payload, modules, &trial->arena, &event))
		return;
	call_stacks_encode(&event, &trial->again);
	check(call_stacks_decode(&trial->again, modules, &trial->arena, &event));
}

static void make_chunk(struct trial *trial, struct buffer *out)
{
	const struct event_profile *event = valid_event(trial);
	chunk_encode(event->chains, event->chain_count, 0, &(struct id_span){0}, out);
}

static void try_chunk(struct trial *trial, const struct buffer *payload)
{
	(void)trial;
	AUTO_FREE chain_vec chains = {0};
	struct id_span span = {.last = UINT64_MAX};
	if (chunk_decode(payload, UINT64_MAX, &span, &chains))
		vec_for_each(chain, &chains)
			check(chain->id >= (chain == chains.items ? span.first : chain[-1].id));
}

static void make_totals(struct trial *trial, struct buffer *out)
{
	AUTO_FREE function_total_vec totals = {0};
	function_totals_derive(valid_event(trial), trial->valid->modules, &totals);
	function_totals_encode(valid_event(trial), &totals, out);
}

static void try_totals(struct trial *trial, const struct buffer *payload)
{
	AUTO_FREE function_total_vec totals = {0};
	if (function_totals_decode(payload, trial->valid->module_count, &totals))
		vec_for_each(total, &totals)
			check(total->module < trial->valid->module_count);
}

static void make_header(struct trial *trial, struct buffer *out)
{
	const struct run *run = trial->valid;
	struct stored_recording recording = {*run->profiles, run->modules, run->module_count,
					     .event_hashes = (uint64_t[]){1, 2}};
	struct stored_run header = {*run, 1, (struct stored_recording[]){recording, recording}};
	header.run.profile_count = header.run.meta_count = 2;
	header.run.meta = (struct meta[]){{"a", "1"}, {"b", "2"}};
	header_encode(&header, out);
}

static void try_header(struct trial *trial, const struct buffer *payload)
{
	CLEANUP(header_destroyp) struct stored_run *header = header_decode(payload);
	if (!header)
		return;
	header_encode(header, &trial->first);
	CLEANUP(header_destroyp) struct stored_run *again = header_decode(&trial->first);
	check(again && again->run.module_count == header->run.module_count);
	header_encode(again, &trial->second);
	check(trial->first.size == trial->second.size &&
	      memcmp(trial->first.data, trial->second.data, trial->first.size) == 0);
}

static void make_catalog(struct trial *trial, struct buffer *out)
{
	(void)trial;
	struct catalog_entry entries[] = {{"a", 1, 7}, {"b", 3, 8}};
	catalog_encode(&(struct catalog){1, 1, 2, 3, 4, .entries = {entries, 2, 2}}, out);
}

static void try_catalog(struct trial *trial, const struct buffer *payload)
{
	CLEANUP(catalog_free) struct catalog catalog = {0};
	if (catalog_decode(payload, &catalog)) {
		catalog_encode(&catalog, &trial->again);
		check(catalog_decode(&trial->again, &catalog));
	}
}

static void make_record(struct trial *trial, struct buffer *out)
{
	struct key key = catalog_key();
	make_header(trial, &trial->again);
	record_seal(&key, trial->again.data, trial->again.size, EFFORT_QUICK, out);
	out->size -= sizeof(uint64_t);
}

static void try_record(struct trial *trial, const struct buffer *payload)
{
	struct key key = catalog_key();
	buffer_add(&trial->first, payload->data, payload->size);
	buffer_add_u64(&trial->first, hash_bytes(payload->data, payload->size));
	if (record_unseal(&key, &trial->first, &trial->second))
		check(record_is_sound_for(&key, &trial->first));
}

static const struct decoder {
	void (*make)(struct trial *trial, struct buffer *out);
	void (*try)(struct trial *trial, const struct buffer *payload);
} decoders[] = {
	{make_function, try_function}, {make_pack, try_pack},
	{make_source, try_source},     {make_manifest, try_manifest},
	{make_tables, try_tables},     {make_chunk, try_chunk},
	{make_totals, try_totals},     {make_header, try_header},
	{make_catalog, try_catalog},   {make_record, try_record},
	{make_branches, try_branches}, {make_call_stacks, try_call_stacks},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct run *valid[2];
	struct cursor input = cursor_over(data, size);
	unsigned choice = cursor_u8(&input);
	bool wild = choice & 1;
	if (!valid[wild])
		valid[wild] = seeded_run((struct run_recipe){1, 1, .functions = 2, .wild = wild});
	const struct decoder *decoder = &decoders[choice % EDITS / 2 % ARRAY_COUNT(decoders)];
	CLEANUP(trial_free) struct trial trial = {.valid = valid[wild]};
	CLEANUP(buffer_free) struct buffer bytes = {0};
	if (choice & EDITS) {
		decoder->make(&trial, &bytes);
		trial.again.size = 0;
		while (input.left >= 3) {
			size_t at = cursor_u16(&input) % bytes.size;
			bytes.data[at] = (char)(bytes.data[at] ^ cursor_u8(&input));
		}
	} else {
		buffer_add(&bytes, input.pos, input.left);
	}
	/* Of the exact size, so that the sanitizer sees a read past the end. */
	AUTO_FREE char *exact = xmalloc(bytes.size);
	if (bytes.size)
		memcpy(exact, bytes.data, bytes.size);
	decoder->try(&trial, &(struct buffer){exact, bytes.size, bytes.size});
	return 0;
}
