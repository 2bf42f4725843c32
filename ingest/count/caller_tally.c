/* The tree of recorded call stacks. */
#include "ingest/count/caller_tally.h"

static uint64_t key_with(uint64_t outer, struct recorded_frame frame)
{
	uint64_t traits =
		(uint64_t)frame.module << 2 | (uint64_t)frame.returns_here << 1 | frame.is_certain;
	uint64_t key = (outer ^ (frame.address + (traits + 1) * 0xd6e8feb86659fd93U)) *
		       0x9e3779b97f4a7c15U;
	return key ^ key >> 32;
}

uint64_t call_stack_key(const struct recorded_frame *frames, size_t count)
{
	uint64_t key = 0;
	while (count--)
		key = key_with(key, frames[count]);
	return key;
}

static uint32_t add_stack(struct caller_tally *tally, const struct recorded_frame *frames,
			  size_t count)
{
	uint64_t keys[MOST_CALL_DEPTH + 1];
	keys[count] = 0;
	for (size_t i = count; i--;)
		keys[i] = key_with(keys[i + 1], frames[i]);
	uint32_t node = NO_INDEX;
	size_t missing = 0;
	while (missing < count && (node = map_get(&tally->index, keys[missing])) == NO_INDEX)
		missing++;
	while (missing--) {
		vec_push(&tally->nodes, (struct caller_node){frames[missing], 0, node});
		node = (uint32_t)tally->nodes.count - 1;
		map_put(&tally->index, keys[missing], node);
	}
	return node;
}

void caller_tally_add(struct caller_tally *tally, const struct call_sample *sample,
		      const struct recorded_frame *frames)
{
	uint32_t node = map_get(&tally->index, sample->key);
	if (node == NO_INDEX) {
		size_t used = tally->nodes.count;
		size_t most = used < MOST_CALL_NODES	       ? MOST_CALL_DEPTH
			      : used < MOST_CALL_NODES / 2 * 3 ? CUT_CALL_DEPTH
							       : 1;
		tally->was_cut |= sample->count > most;
		node = add_stack(tally, frames + sample->first, MIN(sample->count, most));
	}
	tally->nodes.items[node].events += sample->events;
	if (tally->order.count < MOST_ORDERED_SAMPLES)
		vec_push(&tally->order, node);
}

void caller_tally_free(struct caller_tally *tally)
{
	vec_free(&tally->nodes);
	vec_free(&tally->order);
	map_free(&tally->index);
}
