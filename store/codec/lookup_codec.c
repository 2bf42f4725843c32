/* The part of table_codec.h that is read without loading a run: chunks and function totals. */
#include "base/hash.h"
#include "store/codec/count_columns.h"
#include "store/codec/table_codec.h"

enum {
	CHAIN_ID,
	CHAIN_EVENTS,
	CHAIN_COUNT,
	CHAIN_TIMING,
	CHAIN_COLUMNS = CHAIN_TIMING + TIMING_COLUMNS
};
enum { TOTAL_NAME, TOTAL_MODULE, TOTAL_SAMPLES, TOTAL_EVENTS, TOTAL_COLUMNS };

enum {
	/* With its envelope, lz4's framing and LMDB's page header, this fills a 4 KiB page. */
	CHUNK_BYTES = 4020,
	CHUNK_FIRST_GUESS = 300,
};

static void encode_chains(const struct chain *chains, size_t count, uint64_t id,
			  struct packed_writer *packed, struct buffer *out)
{
	buffer_add_u64(out, id);
	for (const struct chain *chain = chains; chain < chains + count; chain++) {
		packed_put(packed, CHAIN_ID, chain->id - id);
		packed_put(packed, CHAIN_EVENTS, bits_of(chain->events));
		packed_put(packed, CHAIN_COUNT, chain->count);
		put_timing(packed, CHAIN_TIMING, &chain->cycles, chain->count);
		id = chain->id;
	}
	packed_write(packed, count, CHAIN_COLUMNS, 1 << CHAIN_EVENTS, out);
}

/* Where to end a chunk of about `wanted` chains so that those with one id stay together. */
static size_t chunk_end(const struct chain *chains, size_t count, size_t wanted)
{
	if (wanted >= count)
		return count;
	size_t end = wanted;
	while (end && chains[end].id == chains[end - 1].id)
		end--;
	while (end < count && chains[end].id == chains[0].id)
		end++;
	return end;
}

size_t chunk_encode(const struct chain *chains, size_t count, size_t guess, struct id_span *span,
		    struct buffer *out)
{
	CLEANUP(packed_writer_free) struct packed_writer packed = {0};
	size_t start = out->size;
	size_t taken = chunk_end(chains, count, guess ? guess : CHUNK_FIRST_GUESS);
	for (bool may_grow = true;; may_grow = false) {
		out->size = start;
		encode_chains(chains, taken, span->first, &packed, out);
		size_t size = out->size - start;
		size_t better = chunk_end(chains, count, taken * CHUNK_BYTES / size);
		if (better == taken || (size <= CHUNK_BYTES && !may_grow))
			break;
		taken = better;
	}
	span->last = taken == count ? UINT64_MAX : chains[taken - 1].id;
	return taken;
}

bool chunk_decode(const struct buffer *payload, uint64_t wanted, struct id_span *span,
		  chain_vec *chains)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	uint64_t id = span->first = cursor_u64(&cur);
	struct packed_reader packed;
	packed_open(&cur, CHAIN_COLUMNS, &packed);
	if (id > span->last)
		return false;
	for (size_t i = 0; i < packed.rows; i++) {
		uint64_t step = packed_get(&packed, CHAIN_ID);
		if (step > span->last - id)
			return false;
		struct chain chain = {.id = id += step};
		if (id > wanted)
			break;
		chain.events = float_of(&packed, packed_get(&packed, CHAIN_EVENTS));
		chain.count = packed_get(&packed, CHAIN_COUNT);
		chain.cycles = get_timing(&packed, CHAIN_TIMING, chain.count);
		if (!__builtin_isfinite(chain.events))
			return false;
		vec_push(chains, chain);
	}
	return !packed.failed;
}

void function_totals_encode(const struct event_profile *event, const function_total_vec *totals,
			    struct buffer *out)
{
	CLEANUP(packed_writer_free) struct packed_writer packed = {0};
	uint64_t name = 0, period = mean_period(event);
	buffer_add_varint(out, period);
	for (size_t i = 0; i < totals->count; i++) {
		const struct function_total *total = &totals->items[i];
		packed_put(&packed, TOTAL_NAME, total->name_hash - name);
		packed_put(&packed, TOTAL_MODULE, total->module);
		packed_put(&packed, TOTAL_SAMPLES, total->samples);
		packed_put_signed(&packed, TOTAL_EVENTS, total->events - total->samples * period);
		name = total->name_hash;
	}
	packed_write(&packed, totals->count, TOTAL_COLUMNS, 0, out);
}

bool function_totals_decode(const struct buffer *payload, size_t module_count,
			    function_total_vec *totals)
{
	struct cursor cur = cursor_over(payload->data, payload->size);
	uint64_t name = 0, period = cursor_varint(&cur);
	struct packed_reader packed;
	packed_open(&cur, TOTAL_COLUMNS, &packed);
	totals->count = 0;
	for (size_t i = 0; i < packed.rows; i++) {
		struct function_total total = {.name_hash = name +=
					       packed_get(&packed, TOTAL_NAME)};
		total.module =
			packed_below(&packed, packed_get(&packed, TOTAL_MODULE), module_count);
		total.samples = packed_get(&packed, TOTAL_SAMPLES);
		total.events = total.samples * period + packed_get_signed(&packed, TOTAL_EVENTS);
		if (i && function_total_order(&totals->items[i - 1], &total) >= 0)
			return false;
		vec_push(totals, total);
	}
	return !packed.failed;
}
