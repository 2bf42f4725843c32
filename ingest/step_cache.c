/* One thread's memory of the classifier's answers. */
#include "ingest/step_cache.h"

#include <string.h>

/* 16 MiB of entries, which are touched only as they fill. Slots are at most a quarter full. */
enum { MOST_ENTRIES = 1 << 17, FIRST_CAPACITY = 1 << 12, SLOTS_PER_ENTRY = 4 };

static void learn_step(struct classifier *classifier, const struct space *space,
		       struct cached_step *entry)
{
	struct raw_step raw = {
		entry->start, entry->from, entry->to,
		(uint8_t)((entry->context & ENTRY_TYPE) >> __builtin_ctz(ENTRY_TYPE)),
		entry->context & ENTRY_ABORTED};
	entry->step = classify_step(classifier, space, &raw);
	const struct step *step = &classifier->steps.items[entry->step];
	const struct edge *edge = &classifier->edges.items[step->edge];
	entry->stretch = step->stretch;
	entry->edge = step->edge;
	entry->cuts = edge->cuts;
	entry->interrupts = edge->interrupts;
	entry->loops = edge->cuts && edge->backward &&
		       (edge->kind == BRANCH_COND || edge->kind == BRANCH_JUMP ||
			edge->kind == BRANCH_UNKNOWN);
}

void step_cache_learn(struct step_cache *cache, const struct space *space, uint64_t start,
		      uint64_t from, uint64_t to, uint64_t context, uint32_t *slot)
{
	struct cached_step *entry = &cache->entries[cache->count++];
	*entry = (struct cached_step){.start = start, .from = from, .to = to, .context = context};
	*slot = (uint32_t)cache->count;
	struct classifier *classifier = &cache->counts->classifier;
	pthread_mutex_lock(cache->lock);
	if (context & CONTEXT_PROBE) {
		entry->step = classify_probe(classifier, space, from, start,
					     context & CONTEXT_PROBE_FOLLOWS);
		entry->straight = classifier->probes.items[entry->step].straight;
	} else {
		learn_step(classifier, space, entry);
	}
	pthread_mutex_unlock(cache->lock);
}

static void flush_step(struct tally *tally, const struct cached_step *entry)
{
	vec_extend_to(&tally->steps, (size_t)entry->step + 1);
	struct step_tally *step = &tally->steps.items[entry->step];
	uint64_t count = 0;
	for (size_t i = 0; i < ARRAY_COUNT(entry->outcomes); i++)
		count += entry->outcomes[i];
	step->count += count;
	step->predicted += entry->outcomes[ENTRY_PREDICTED];
	step->mispredicted += (uint64_t)entry->outcomes[ENTRY_MISPREDICTED] +
			      entry->outcomes[ENTRY_MISPREDICTED | ENTRY_PREDICTED];
	step->aborted += entry->context & ENTRY_ABORTED ? count : 0;
	step->cycles.sum += entry->cycles;
	step->cycles.sum_of_squares += entry->squares;
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		step->cycles.count += entry->histogram[i];
	histogram_add(step->histogram, entry->histogram);
}

static void flush_probe(struct tally *tally, const struct cached_step *entry)
{
	vec_extend_to(&tally->probes, (size_t)entry->step + 1);
	tally->probes.items[entry->step].samples += entry->outcomes[0];
	tally->probes.items[entry->step].events += entry->cycles;
}

void step_cache_flush(struct step_cache *cache)
{
	if (!cache->count)
		return;
	pthread_mutex_lock(cache->lock);
	for (const struct cached_step *entry = cache->entries;
	     entry < cache->entries + cache->count; entry++) {
		struct tally *tally = counts_tally(
			cache->counts, (uint16_t)(entry->context >> CONTEXT_EVENT_SHIFT));
		if (entry->context & CONTEXT_PROBE)
			flush_probe(tally, entry);
		else
			flush_step(tally, entry);
	}
	pthread_mutex_unlock(cache->lock);
	memset(cache->slots, 0, cache->capacity * SLOTS_PER_ENTRY * sizeof *cache->slots);
	cache->count = 0;
}

void step_cache_make_room(struct step_cache *cache, size_t more)
{
	if (cache->count + more > MOST_ENTRIES)
		step_cache_flush(cache);
	if (cache->count + more <= cache->capacity)
		return;
	if (!cache->entries)
		cache->entries = aligned_alloc(_Alignof(struct cached_step),
					       MOST_ENTRIES * sizeof *cache->entries);
	if (!cache->entries)
		out_of_memory();
	while (cache->count + more > cache->capacity)
		cache->capacity = cache->capacity ? 2 * cache->capacity : FIRST_CAPACITY;
	size_t slots = cache->capacity * SLOTS_PER_ENTRY;
	free(cache->slots);
	cache->slots = xcalloc(slots, sizeof *cache->slots);
	cache->slot_shift = 64 - (unsigned)__builtin_ctzll(slots);
	for (uint32_t i = 0; i < cache->count; i++) {
		const struct cached_step *entry = &cache->entries[i];
		*step_cache_slot(cache, entry->start, entry->from, entry->to, entry->context) =
			i + 1;
	}
}

void step_cache_free(struct step_cache *cache)
{
	free(cache->entries);
	free(cache->slots);
}
