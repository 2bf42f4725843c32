/* One thread's memory of the classifier's answers. */
#include "ingest/step_cache.h"

#include <string.h>

/* Counts and facts are allocated for the most steps at once, and touched only as they fill. */
enum { MOST_STEPS = 1 << 17, FIRST_CAPACITY = 1 << 12, SLOTS_PER_STEP = 2 };

static struct step_slot *slot_of(const struct step_cache *cache, uint64_t key)
{
	size_t at = (size_t)(key >> cache->slot_shift), mask = cache->capacity * SLOTS_PER_STEP - 1;
	while (cache->slots[at].key && cache->slots[at].key != key)
		at = (at + 1) & mask;
	return &cache->slots[at];
}

static void learn_step(struct classifier *classifier, const struct space *space,
		       struct step_facts *facts, struct step_slot *slot)
{
	struct raw_step raw = {
		facts->start, facts->from, facts->to,
		(uint8_t)((facts->context & ENTRY_TYPE) >> __builtin_ctz(ENTRY_TYPE)),
		facts->context & ENTRY_ABORTED};
	facts->index = classify_step(classifier, space, &raw);
	const struct step *step = &classifier->steps.items[facts->index];
	const struct edge *edge = &classifier->edges.items[step->edge];
	facts->edge = step->edge;
	facts->interrupts = edge->interrupts;
	bool may_loop = edge->kind == BRANCH_COND || edge->kind == BRANCH_JUMP ||
			edge->kind == BRANCH_UNKNOWN;
	slot->stretch = step->stretch;
	slot->traits |= edge->cuts ? STEP_CUTS : 0;
	slot->traits |= edge->interrupts || step->stretch == NO_INDEX ? STEP_BROKEN : 0;
	slot->traits |= edge->cuts && may_loop ? STEP_LOOPS : 0;
}

static void learn_probe(struct classifier *classifier, const struct space *space,
			struct step_facts *facts, struct step_slot *slot)
{
	facts->index = classify_probe(classifier, space, facts->from, facts->start,
				      facts->context & CONTEXT_PROBE_FOLLOWS);
	slot->traits |= classifier->probes.items[facts->index].straight ? STEP_STRAIGHT : 0;
}

const struct step_slot *step_cache_search(struct step_cache *cache, const struct space *space,
					  uint64_t start, uint64_t from, uint64_t to,
					  uint64_t context)
{
	uint64_t key = step_key(start, branch_key(from, to), context);
	struct step_slot *slot = slot_of(cache, key);
	if (slot->key)
		return slot;
	size_t index = cache->count++;
	struct step_facts *facts = &cache->facts[index];
	*slot = (struct step_slot){.key = key, .traits = (uint32_t)index << STEP_INDEX_SHIFT};
	*facts = (struct step_facts){.start = start, .from = from, .to = to, .context = context};
	cache->counts[index] = (struct step_counts){0};
	pthread_mutex_lock(cache->lock);
	(context & CONTEXT_PROBE ? learn_probe : learn_step)(&cache->shared->classifier, space,
							     facts, slot);
	pthread_mutex_unlock(cache->lock);
	return slot;
}

static void flush_step(struct tally *tally, const struct step_facts *facts,
		       const struct step_counts *counts)
{
	vec_extend_to(&tally->steps, (size_t)facts->index + 1);
	struct step_tally *step = &tally->steps.items[facts->index];
	uint64_t count = 0;
	for (size_t i = 0; i < ARRAY_COUNT(counts->outcomes); i++)
		count += counts->outcomes[i];
	step->count += count;
	step->predicted += counts->outcomes[ENTRY_PREDICTED];
	step->mispredicted += (uint64_t)counts->outcomes[ENTRY_MISPREDICTED] +
			      counts->outcomes[ENTRY_MISPREDICTED | ENTRY_PREDICTED];
	step->aborted += facts->context & ENTRY_ABORTED ? count : 0;
	step->cycles.sum += counts->cycles;
	step->cycles.sum_of_squares += counts->squares;
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		step->cycles.count += counts->histogram[i];
	histogram_add(step->histogram, counts->histogram);
}

static void flush_probe(struct tally *tally, const struct step_facts *facts,
			const struct step_counts *counts)
{
	vec_extend_to(&tally->probes, (size_t)facts->index + 1);
	tally->probes.items[facts->index].samples += counts->outcomes[0];
	tally->probes.items[facts->index].events += counts->cycles;
}

void step_cache_flush(struct step_cache *cache)
{
	if (!cache->count)
		return;
	pthread_mutex_lock(cache->lock);
	for (size_t i = 0; i < cache->count; i++) {
		const struct step_facts *facts = &cache->facts[i];
		struct tally *tally = counts_tally(
			cache->shared, (uint16_t)(facts->context >> CONTEXT_EVENT_SHIFT));
		(facts->context & CONTEXT_PROBE ? flush_probe : flush_step)(tally, facts,
									    &cache->counts[i]);
	}
	pthread_mutex_unlock(cache->lock);
	memset(cache->slots, 0, cache->capacity * SLOTS_PER_STEP * sizeof *cache->slots);
	cache->count = 0;
}

void step_cache_make_room(struct step_cache *cache, size_t more)
{
	if (cache->count + more > MOST_STEPS)
		step_cache_flush(cache);
	if (cache->count + more <= cache->capacity)
		return;
	if (!cache->counts) {
		cache->counts = xreallocarray(NULL, MOST_STEPS, sizeof *cache->counts);
		cache->facts = xreallocarray(NULL, MOST_STEPS, sizeof *cache->facts);
	}
	AUTO_FREE struct step_slot *old = cache->slots;
	size_t old_count = cache->capacity * SLOTS_PER_STEP;
	while (cache->count + more > cache->capacity)
		cache->capacity = cache->capacity ? 2 * cache->capacity : FIRST_CAPACITY;
	cache->slots = xcalloc(cache->capacity * SLOTS_PER_STEP, sizeof *cache->slots);
	cache->slot_shift = 64 - (unsigned)__builtin_ctzll(cache->capacity * SLOTS_PER_STEP);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].key)
			*slot_of(cache, old[i].key) = old[i];
}

void step_cache_free(struct step_cache *cache)
{
	free(cache->slots);
	free(cache->counts);
	free(cache->facts);
}
