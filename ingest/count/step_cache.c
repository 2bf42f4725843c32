/* One thread's memory of the classifier's answers. */
#include "ingest/count/step_cache.h"

#include <string.h>

enum { PREFETCH_AHEAD = 12 };

uint32_t step_cache_get(struct step_cache *cache, const struct sample *sample, uint64_t key,
			uint64_t start, uint64_t from, uint64_t to, uint32_t context)
{
	uint64_t known = step_find(cache->index, key);
	if (known < MOST_STEPS)
		return (uint32_t)known;
	if (cache->question_count == MOST_QUESTIONS)
		step_cache_classify(cache);
	struct raw_step raw = {start, from, to,
			       (uint8_t)((context & ENTRY_TYPE) >> __builtin_ctz(ENTRY_TYPE)),
			       context & ENTRY_ABORTED};
	cache->questions[cache->question_count++] =
		(struct step_question){sample->space, raw, (uint16_t)sample->event->index,
				       context & CONTEXT_PROBE, context & CONTEXT_PROBE_FOLLOWS};
	uint32_t step = (uint32_t)cache->count++;
	cache->facts[step] = (struct step_facts){.start = start,
						 .from = from,
						 .event = (uint16_t)sample->event->index,
						 .is_probe = context & CONTEXT_PROBE,
						 .aborted = raw.aborted};
	size_t place = step_home(key);
	while (cache->index[place])
		place = (place + 1) % STEP_INDEX_SIZE;
	cache->index[place] = step_tag(key) | step;
	return step;
}

static uint8_t traits_of(const struct raw_step *raw, const struct step_answer *answer)
{
	const struct edge *edge = &answer->edge;
	bool has_range = answer->stretch_index != NO_INDEX;
	bool may_loop = edge->kind == BRANCH_COND || edge->kind == BRANCH_JUMP ||
			edge->kind == BRANCH_UNKNOWN;
	uint32_t traits = edge->cuts ? STEP_CUTS : 0;
	traits |= edge->interrupts || !has_range ? STEP_BROKEN : 0;
	traits |= edge->interrupts ? STEP_INTERRUPTS : 0;
	traits |= edge->cuts && may_loop ? STEP_LOOPS : 0;
	traits |= edge->is_no_branch ? STEP_NO_BRANCH : 0;
	traits |= !has_range && raw->start && raw->start == raw->to ? STEP_MAY_BE_DOUBLE : 0;
	return (uint8_t)traits;
}

void step_cache_classify(struct step_cache *cache)
{
	struct step_answer answers[MOST_QUESTIONS];
	size_t count = cache->question_count;
	if (count)
		classify(&cache->classifying, cache->questions, count, answers);
	for (size_t i = 0; i < count; i++) {
		const struct step_answer *answer = &answers[i];
		size_t step = cache->count - count + i;
		struct step_slot *slot = &cache->slots[step];
		struct step_facts *facts = &cache->facts[step];
		*slot = (struct step_slot){.edge = answer->index, .stretch = answer->stretch_index};
		if (facts->is_probe) {
			slot->traits = answer->probe.straight ? STEP_STRAIGHT : 0;
			continue;
		}
		slot->traits = traits_of(&cache->questions[i].raw, answer);
		slot->in_path = slot->traits & STEP_BROKEN ? NO_INDEX : slot->stretch;
		slot->goes_on = slot->traits & STEP_CUTS ? 0 : -1;
		cache->has_doubles |= (slot->traits & STEP_MAY_BE_DOUBLE) != 0;
		facts->kind = (uint8_t)answer->edge.kind;
		facts->dropped = answer->dropped;
		facts->backward = answer->edge.backward;
		facts->cross_2m = answer->edge.cross_2m;
		facts->cross_4k = answer->edge.cross_4k;
	}
	cache->question_count = 0;
}

static void add_to_range(struct tally *tally, const struct step_facts *facts,
			 const struct step_slot *slot, uint64_t count,
			 const struct outcomes *outcomes)
{
	struct range *range = &tally->ranges.items[slot->stretch];
	struct timing cycles = {.sum = slot->cycles, .sum_of_squares = slot->squares};
	uint32_t histogram[CYCLE_BUCKETS];
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		cycles.count += histogram[i] = slot->histogram[i];
	range->kind = MAX(range->kind, (enum branch_kind)facts->kind);
	range->count += count;
	timing_add(&range->cycles, &cycles);
	histogram_add(range->histogram, histogram);
	outcomes_add(&range->outcomes, outcomes);
	tally->backward.items[slot->stretch] += facts->backward ? count : 0;
}

static void add_slot(struct tally *tally, const struct step_facts *facts,
		     const struct step_slot *slot)
{
	uint64_t mispredicted = (uint64_t)slot->outcomes[ENTRY_MISPREDICTED] +
				slot->outcomes[ENTRY_MISPREDICTED | ENTRY_PREDICTED];
	uint64_t count = mispredicted + slot->outcomes[0] + slot->outcomes[ENTRY_PREDICTED];
	if (!count)
		return;
	if (facts->is_probe) {
		tally->probes.items[slot->edge].samples += count;
		tally->probes.items[slot->edge].events += slot->squares;
		return;
	}
	struct outcomes outcomes = {.predicted = slot->outcomes[ENTRY_PREDICTED],
				    .mispredicted = mispredicted,
				    .aborted = facts->aborted ? count : 0,
				    .cross_2m = facts->cross_2m ? count : 0,
				    .cross_4k = facts->cross_4k ? count : 0};
	tally->edges.items[slot->edge].count += count;
	tally->edges.items[slot->edge].mispredicted += mispredicted;
	tally->cycles += slot->cycles;
	outcomes_add(&tally->outcomes, &outcomes);
	if (facts->dropped != NOT_DROPPED)
		tally->dropped[facts->dropped] += count;
	if (slot->stretch != NO_INDEX)
		add_to_range(tally, facts, slot, count, &outcomes);
}

/* The step's tally, with room for all that the classifier knows of that kind. */
static struct tally *tally_for(struct counts *counts, const struct step_facts *facts)
{
	struct tally *tally = counts_tally(counts, facts->event);
	const struct event_code *code = &counts->classifier.events.items[facts->event];
	if (facts->is_probe) {
		vec_extend_to(&tally->probes, code->probes.count);
		return tally;
	}
	vec_extend_to(&tally->edges, code->edges.count);
	vec_extend_to(&tally->ranges, code->stretches.count);
	vec_extend_to(&tally->backward, code->stretches.count);
	return tally;
}

void step_cache_spill(struct step_cache *cache, struct step_slot *slot)
{
	const struct step_facts *facts = &cache->facts[slot - cache->slots];
	pthread_mutex_lock(cache->classifying.lock);
	add_slot(tally_for(cache->shared, facts), facts, slot);
	pthread_mutex_unlock(cache->classifying.lock);
	*slot = (struct step_slot){.edge = slot->edge,
				   .traits = slot->traits,
				   .stretch = slot->stretch,
				   .in_path = slot->in_path,
				   .goes_on = slot->goes_on};
}

void step_cache_flush(struct step_cache *cache)
{
	pthread_mutex_lock(cache->classifying.lock);
	for (size_t i = 0; i < cache->count; i++) {
		struct tally *tally = tally_for(cache->shared, &cache->facts[i]);
		uint32_t soon = cache->slots[MIN(i + PREFETCH_AHEAD, cache->count - 1)].stretch;
		if (soon < tally->ranges.count)
			prefetch_bytes(&tally->ranges.items[soon], sizeof(struct range));
		add_slot(tally, &cache->facts[i], &cache->slots[i]);
	}
	pthread_mutex_unlock(cache->classifying.lock);
}

/* Room for the most steps is allocated at once, and touched only as it fills. */
void step_cache_make_room(struct step_cache *cache, size_t more)
{
	if (!cache->slots) {
		cache->slots = xmalloc_table(MOST_STEPS, sizeof *cache->slots);
		cache->facts = xreallocarray(NULL, MOST_STEPS, sizeof *cache->facts);
		cache->index = xcalloc_touched(STEP_INDEX_SIZE, sizeof *cache->index);
	}
	if (cache->count + more <= MOST_STEPS)
		return;
	step_cache_flush(cache);
	memset(cache->index, 0, STEP_INDEX_SIZE * sizeof *cache->index);
	cache->count = 0;
}

void step_cache_free(struct step_cache *cache)
{
	free(cache->slots);
	free(cache->facts);
	free(cache->index);
	classifying_free(&cache->classifying);
}
