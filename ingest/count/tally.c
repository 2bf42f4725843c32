/* The tables of chains, placements and histories. Their keys are 64-bit hashes of paths. */
#include "ingest/count/tally.h"

#include <string.h>

enum { PREFETCH_AHEAD = 8, BUSY_MARGIN = 4 };

static uint32_t pool_stretches(struct tally *tally, const uint32_t *stretches, size_t count)
{
	uint32_t first = (uint32_t)tally->pool.count;
	vec_reserve(&tally->pool, count);
	memcpy(tally->pool.items + first, stretches, count * sizeof *stretches);
	tally->pool.count += count;
	return first;
}

static void settle(struct tally *const *tallies, const struct busy_chain *busy)
{
	if (!busy->count)
		return;
	struct chain_tally *chain = &tallies[busy->event]->chains.items[busy->index];
	chain->count += busy->count;
	chain->weight += busy->weight;
	chain->continues |= busy->continues;
	timing_add(&chain->cycles, &busy->cycles);
}

static void add_sighting(struct tally *const *tallies, const struct sighting *seen,
			 struct batch_digest *batch)
{
	struct tally *tally = tallies[seen->event];
	const uint32_t *stretches = batch->stretches.items;
	uint32_t index = map_get(&tally->chain_index, seen->key);
	if (index == NO_INDEX) {
		if (tally->chains.count == MOST_CHAINS) {
			tally->overflowed = true;
			return;
		}
		index = (uint32_t)tally->chains.count;
		map_put(&tally->chain_index, seen->key, index);
		uint32_t first = pool_stretches(tally, stretches + seen->first, seen->length);
		vec_push(&tally->chains, (struct chain_tally){.first = first,
							      .exit = seen->exit,
							      .length = seen->length});
	}
	struct busy_chain counted = {.key = seen->key, .index = index, .event = seen->event};
	busy_chain_count(&counted, seen);
	/* A chain takes the place of one that has been seen less often since it got there. */
	struct busy_chain *busy = busy_chain_for(batch->busy, seen->key);
	if (tally->chains.items[index].count > busy->count + BUSY_MARGIN) {
		settle(tallies, busy);
		*busy = counted;
	} else {
		settle(tallies, &counted);
	}
}

static void add_placement(struct tally *tally, const struct sample_digest *sample,
			  const uint32_t *stretches)
{
	uint32_t index = map_get(&tally->placement_index, sample->placement_key);
	if (index != NO_INDEX) {
		tally->placements.items[index].events += sample->placement.events;
	} else if (tally->placements.count == MOST_PLACEMENTS) {
		tally->overflowed = true;
	} else {
		struct placement placement = sample->placement;
		placement.first =
			pool_stretches(tally, stretches + placement.first, placement.length);
		map_put(&tally->placement_index, sample->placement_key,
			(uint32_t)tally->placements.count);
		vec_push(&tally->placements, placement);
	}
}

/*
 * The tables are too large for the processor's cache, and this is serial work. So a key's slot is
 * fetched well ahead, and then the record that it points to.
 */
__attribute__((always_inline)) static inline void
prefetch_record(const struct map *index, uint64_t key, const void *records, size_t size)
{
	uint32_t found = index->slots ? index->slots[map_first_slot(index, key)].value : NO_INDEX;
	if (found != NO_INDEX)
		prefetch_bytes((const char *)records + found * size, size);
}

static void add_sightings(struct tally *const *tallies, struct batch_digest *batch)
{
	for (size_t i = 0; i < batch->sightings.count; i++) {
		const struct sighting *seen = &batch->sightings.items[i];
		struct tally *tally = tallies[seen->event];
		if (i + 4 * PREFETCH_AHEAD < batch->sightings.count) {
			map_prefetch(&tally->chain_index, seen[4 * PREFETCH_AHEAD].key);
			prefetch_record(&tally->chain_index, seen[2 * PREFETCH_AHEAD].key,
					tally->chains.items, sizeof *tally->chains.items);
		}
		add_sighting(tallies, seen, batch);
	}
}

static void add_samples(struct tally *const *tallies, const struct batch_digest *batch)
{
	for (size_t i = 0; i < batch->samples.count; i++) {
		const struct sample_digest *sample = &batch->samples.items[i];
		struct tally *tally = tallies[sample->event];
		if (i + 2 * PREFETCH_AHEAD < batch->samples.count) {
			const struct sample_digest *soon = sample + PREFETCH_AHEAD,
						   *later = soon + PREFETCH_AHEAD;
			map_prefetch(&tally->placement_index, later->placement_key);
			map_prefetch(&tally->paths.index, later->history_key);
			prefetch_record(&tally->placement_index, soon->placement_key,
					tally->placements.items, sizeof *tally->placements.items);
			prefetch_record(&tally->paths.index, soon->history_key,
					tally->paths.list.items, sizeof(struct history_tally));
		}
		add_placement(tally, sample, batch->stretches.items);
		if (sample->history.depth)
			branch_paths_add(&tally->paths, sample->history_key,
					 sample->placement.probe, sample->placement.events,
					 &sample->history);
	}
}

void tallies_add(struct tally *const *tallies, struct batch_digest *batch)
{
	add_sightings(tallies, batch);
	add_samples(tallies, batch);
	for (size_t i = 0; i < batch->calls.count; i++) {
		const struct call_sample *sample = &batch->calls.items[i];
		struct caller_tally *callers = &tallies[sample->event]->callers;
		if (i + PREFETCH_AHEAD < batch->calls.count)
			map_prefetch(&callers->index, sample[PREFETCH_AHEAD].key);
		caller_tally_add(callers, sample, batch->frames.items);
	}
	batch->frames.count = batch->calls.count = 0;
	batch->stretches.count = batch->sightings.count = batch->samples.count = 0;
}

void tallies_settle(struct tally *const *tallies, const struct busy_chain *busy)
{
	for (size_t i = 0; i < BUSY_CHAINS; i++)
		settle(tallies, &busy[i]);
}

void tally_close(struct tally *tally)
{
	map_free(&tally->chain_index);
	map_free(&tally->placement_index);
	map_free(&tally->paths.index);
	map_free(&tally->callers.index);
}

void tally_free(struct tally *tally)
{
	tally_close(tally);
	vec_free(&tally->edges);
	vec_free(&tally->ranges);
	vec_free(&tally->backward);
	vec_free(&tally->probes);
	vec_free(&tally->chains);
	vec_free(&tally->placements);
	vec_free(&tally->pool);
	branch_paths_free(&tally->paths);
	caller_tally_free(&tally->callers);
}

void batch_digest_free(struct batch_digest *batch)
{
	vec_free(&batch->stretches);
	vec_free(&batch->sightings);
	vec_free(&batch->samples);
	vec_free(&batch->frames);
	vec_free(&batch->calls);
}
