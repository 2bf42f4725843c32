/* The payloads of one event of one recording: its tables, its chunks of chains, and its totals. */
#pragma once

#include "base/buffer.h"
#include "model/function_total.h"
#include "model/profile.h"

/*
 * Encoders append to `out`. Decoders return false for a payload that is malformed. Modules are
 * numbered as in the recording itself.
 */

/* Spots, ranges, histories, and the ranges of each chain. */
void tables_encode(const struct event_profile *event, struct buffer *out);

/* The ids and counts of chains, with no ranges. */
typedef VEC(struct chain) chain_vec;

/* `*event` has the header's fields, and gains its tables. `chains` is what its chunks held. */
[[nodiscard]] bool tables_decode(const struct buffer *payload, const chain_vec *chains,
				 size_t module_count, struct arena *arena,
				 struct event_profile *event);

/* These have payloads of their own, if the event has any. The decoders add them to `*event`. */
void taken_branches_encode(const struct event_profile *event, struct buffer *out);
[[nodiscard]] bool taken_branches_decode(const struct buffer *payload, size_t module_count,
					 struct arena *arena, struct event_profile *event);
void call_stacks_encode(const struct event_profile *event, struct buffer *out);
[[nodiscard]] bool call_stacks_decode(const struct buffer *payload, size_t module_count,
				      struct arena *arena, struct event_profile *event);

/* A chunk holds all of an event's chains whose ids are from `first` to `last` inclusive. */
struct id_span {
	uint64_t first, last;
};

/*
 * Encodes about as many of the chains as fill one page, and returns how many. Set `span->first`,
 * and `guess` to what the call before returned, or 0.
 */
size_t chunk_encode(const struct chain *chains, size_t count, size_t guess, struct id_span *span,
		    struct buffer *out);

/*
 * Appends the chains with ids up to `wanted`. Set `span->last`, which the key gives; `span->first`
 * comes from the payload.
 */
[[nodiscard]] bool chunk_decode(const struct buffer *payload, uint64_t wanted, struct id_span *span,
				chain_vec *chains);

void function_totals_encode(const struct event_profile *event, const function_total_vec *totals,
			    struct buffer *out);
[[nodiscard]] bool function_totals_decode(const struct buffer *payload, size_t module_count,
					  function_total_vec *totals);
