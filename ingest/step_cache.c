/* One thread's memory of the classifier's answers. */
#include "ingest/step_cache.h"

#include <string.h>

/* Facts are allocated for the most steps at once, and touched only as they fill. */
enum { MOST_STEPS = 1 << 17, FIRST_CAPACITY = 1 << 12, SLOTS_PER_STEP = 2, PREFETCH_AHEAD = 12 };

static struct step_slot *slot_of(const struct step_cache *cache, uint64_t key)
{
	size_t at = (size_t)(key >> cache->slot_shift), mask = cache->capacity * SLOTS_PER_STEP - 1;
	while (cache->slots[at].key && cache->slots[at].key != key)
		at = (at + 1) & mask;
	return &cache->slots[at];
}

static void learn_step(struct classifying *thread, const struct space *space, uint64_t to,
		       struct step_facts *facts, struct step_slot *slot)
{
	struct raw_step raw = {
		facts->start, facts->from, to,
		(uint8_t)((facts->context & ENTRY_TYPE) >> __builtin_ctz(ENTRY_TYPE)),
		facts->context & ENTRY_ABORTED};
	struct step step;
	struct edge edge;
	facts->index = classify_step(thread, space, &raw, &step, &edge);
	bool may_loop =
		edge.kind == BRANCH_COND || edge.kind == BRANCH_JUMP || edge.kind == BRANCH_UNKNOWN;
	slot->edge = step.edge;
	slot->stretch = step.stretch;
	slot->traits |= edge.cuts ? STEP_CUTS : 0;
	slot->traits |= edge.interrupts || step.stretch == NO_INDEX ? STEP_BROKEN : 0;
	slot->traits |= edge.interrupts ? STEP_INTERRUPTS : 0;
	slot->traits |= edge.cuts && may_loop ? STEP_LOOPS : 0;
	slot->traits |= edge.restarts ? STEP_RESTARTS : 0;
}

static void learn_probe(struct classifying *thread, const struct space *space,
			struct step_facts *facts, struct step_slot *slot)
{
	bool straight;
	slot->edge = facts->index =
		classify_probe(thread, space, facts->from, facts->start,
			       facts->context & CONTEXT_PROBE_FOLLOWS, &straight);
	slot->traits |= straight ? STEP_STRAIGHT : 0;
}

static uint32_t count_of(const struct step_slot *slot)
{
	return (uint32_t)slot->outcomes[0] + slot->outcomes[1] + slot->outcomes[2] +
	       slot->outcomes[3];
}

/* The busier of two keys gets the home slot. No empty slot is between, so both stay reachable. */
static struct step_slot *promote(struct step_slot *slot, struct step_slot *home)
{
	if (count_of(slot) <= count_of(home))
		return slot;
	struct step_slot displaced = *home;
	*home = *slot;
	*slot = displaced;
	return home;
}

struct step_slot *step_cache_search(struct step_cache *cache, const struct space *space,
				    uint64_t start, uint64_t from, uint64_t to, uint64_t context)
{
	uint64_t key = step_key(start, branch_key(from, to), context);
	struct step_slot *slot = slot_of(cache, key);
	if (slot->key)
		return promote(slot, step_cache_home(cache, key));
	size_t index = cache->count++;
	struct step_facts *facts = &cache->facts[index];
	*slot = (struct step_slot){.key = key, .traits = (uint32_t)index << STEP_INDEX_SHIFT};
	*facts = (struct step_facts){.key = key, .start = start, .from = from, .context = context};
	if (context & CONTEXT_PROBE)
		learn_probe(&cache->classifying, space, facts, slot);
	else
		learn_step(&cache->classifying, space, to, facts, slot);
	return slot;
}

static void add_step(struct tally *tally, const struct step_facts *facts,
		     const struct step_slot *slot)
{
	vec_extend_to(&tally->steps, (size_t)facts->index + 1);
	struct step_tally *step = &tally->steps.items[facts->index];
	step->count += count_of(slot);
	step->predicted += slot->outcomes[ENTRY_PREDICTED];
	step->mispredicted += (uint64_t)slot->outcomes[ENTRY_MISPREDICTED] +
			      slot->outcomes[ENTRY_MISPREDICTED | ENTRY_PREDICTED];
	step->aborted += facts->context & ENTRY_ABORTED ? count_of(slot) : 0;
	step->cycles.sum += slot->cycles;
	step->cycles.sum_of_squares += slot->squares;
	uint32_t histogram[CYCLE_BUCKETS];
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		step->cycles.count += histogram[i] = slot->histogram[i];
	histogram_add(step->histogram, histogram);
}

static void add_slot(const struct step_cache *cache, const struct step_slot *slot)
{
	const struct step_facts *facts = &cache->facts[slot->traits >> STEP_INDEX_SHIFT];
	struct tally *tally =
		counts_tally(cache->shared, (uint16_t)(facts->context >> CONTEXT_EVENT_SHIFT));
	if (!(facts->context & CONTEXT_PROBE)) {
		add_step(tally, facts, slot);
		return;
	}
	vec_extend_to(&tally->probes, (size_t)facts->index + 1);
	tally->probes.items[facts->index].samples += count_of(slot);
	tally->probes.items[facts->index].events += slot->squares;
}

void step_cache_spill(struct step_cache *cache, struct step_slot *slot)
{
	pthread_mutex_lock(cache->classifying.lock);
	add_slot(cache, slot);
	pthread_mutex_unlock(cache->classifying.lock);
	*slot = (struct step_slot){.key = slot->key,
				   .stretch = slot->stretch,
				   .edge = slot->edge,
				   .traits = slot->traits};
}

/* In the order of first sight, which is near that of the tallies. */
void step_cache_flush(struct step_cache *cache)
{
	pthread_mutex_lock(cache->classifying.lock);
	for (size_t i = 0; i < cache->count; i++) {
		if (i + PREFETCH_AHEAD < cache->count)
			__builtin_prefetch(
				step_cache_home(cache, cache->facts[i + PREFETCH_AHEAD].key));
		add_slot(cache, slot_of(cache, cache->facts[i].key));
	}
	pthread_mutex_unlock(cache->classifying.lock);
}

void step_cache_make_room(struct step_cache *cache, size_t more)
{
	if (cache->count + more > MOST_STEPS) {
		step_cache_flush(cache);
		memset(cache->slots, 0, cache->capacity * SLOTS_PER_STEP * sizeof *cache->slots);
		cache->count = 0;
	}
	if (cache->count + more <= cache->capacity)
		return;
	if (!cache->facts)
		cache->facts = xreallocarray(NULL, MOST_STEPS, sizeof *cache->facts);
	AUTO_FREE struct step_slot *old = cache->slots;
	size_t old_count = cache->capacity * SLOTS_PER_STEP;
	while (cache->count + more > cache->capacity)
		cache->capacity = cache->capacity ? 2 * cache->capacity : FIRST_CAPACITY;
	cache->slots = xmalloc_table(cache->capacity * SLOTS_PER_STEP, sizeof *cache->slots);
	memset(cache->slots, 0, cache->capacity * SLOTS_PER_STEP * sizeof *cache->slots);
	cache->slot_shift = 64 - (unsigned)__builtin_ctzll(cache->capacity * SLOTS_PER_STEP);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].key)
			*slot_of(cache, old[i].key) = old[i];
}

void step_cache_free(struct step_cache *cache)
{
	free(cache->slots);
	free(cache->facts);
	classifying_free(&cache->classifying);
}
