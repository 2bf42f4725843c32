/* One thread's work on a batch: counts each stack entry, and digests each stack. */
#include "ingest/stack_reader.h"

#include "ingest/stack.h"
#include "ingest/stack_lookup.h"

struct stack_reader {
	struct step_cache cache;
	struct batch_digest digest;
	VEC(struct tally *) tallies;	     /* by event: those that this thread has met */
	VEC(struct event_counters) counters; /* by event */
	struct stack_lookup lookup;
	struct stack stack;
};

struct stack_reader *stack_reader_create(struct counts *counts, pthread_mutex_t *lock)
{
	struct stack_reader *reader = xcalloc(1, sizeof *reader);
	reader->cache.shared = counts;
	reader->cache.classifying =
		(struct classifying){.shared = &counts->classifier, .lock = lock};
	return reader;
}

static inline void count_entry(struct step_cache *cache, struct step_slot *slot, uint32_t flags)
{
	uint32_t cycles = entry_cycles(flags);
	if (cycles) {
		unsigned bucket = 31 - (unsigned)__builtin_clz(2 * cycles - 1);
		slot->histogram[MIN(bucket, CYCLE_BUCKETS - 1)]++;
		slot->cycles += cycles;
		slot->squares += (uint64_t)cycles * cycles;
	}
	if (__builtin_expect(++slot->outcomes[flags & ENTRY_PREDICTION] == STEP_SPILL_COUNT, 0))
		step_cache_spill(cache, slot);
}

/* A tight loop repeats an entry too, but then the code runs between them. */
static bool is_double(const struct step_cache *cache, const struct found_entry *entry)
{
	return __builtin_expect(cache->slots[entry->step].traits & STEP_MAY_BE_DOUBLE, 0) &&
	       cache->facts[entry[-1].step].from == cache->facts[entry->step].from;
}

/* Counts the entries, and fills the stack with them. */
static void count_entries(struct stack_reader *reader, const struct found_sample *found,
			  uint32_t *stretches)
{
	struct step_cache *cache = &reader->cache;
	struct step_slot *slots = cache->slots;
	struct stack_filler filler = stack_fill_begin(&reader->stack);
	const struct found_entry *entry = &reader->lookup.entries[found->first];
	for (const struct found_entry *end = entry + found->count; entry < end; entry++) {
		if (is_double(cache, entry))
			continue;
		struct step_slot *slot = &slots[entry->step];
		uint32_t flags = entry->flags;
		stretches[filler.depth] = slot->stretch;
		stack_fill(&reader->stack, &filler, slot, flags);
		count_entry(cache, slot, flags);
	}
	stack_fill_end(&reader->stack, &filler);
}

static void digest_sample(struct stack_reader *reader, const struct sample *sample,
			  const struct found_sample *found)
{
	struct step_slot *probe = &reader->cache.slots[found->probe];
	probe->squares += sample->period;
	count_entry(&reader->cache, probe, 0);
	if (sample->event->stack_mode != STACKS_ALL)
		return;

	struct stack *stack = &reader->stack;
	struct batch_digest *digest = &reader->digest;
	vec_reserve(&digest->stretches, (size_t)found->count + 1);
	uint32_t *stretches = digest->stretches.items + digest->stretches.count;
	stack->event = (uint16_t)sample->event->index;
	stack->facts = reader->cache.facts;
	stack->first = (uint32_t)digest->stretches.count;
	stack->stretches = stretches;
	count_entries(reader, found, stretches);
	digest->stretches.count += stack->depth;
	reader->counters.items[stack->event].dropped[DROP_DOUBLED] += found->count - stack->depth;

	stack_cut(stack, digest);
	vec_reserve(&digest->samples, 1);
	stack_place(stack, sample, probe, &digest->samples.items[digest->samples.count++]);
}

static void meet_event(struct stack_reader *reader, uint32_t event)
{
	if (event < reader->tallies.count && reader->tallies.items[event])
		return;
	vec_extend_to(&reader->tallies, (size_t)event + 1);
	vec_extend_to(&reader->counters, (size_t)event + 1);
	pthread_mutex_lock(reader->cache.classifying.lock);
	reader->tallies.items[event] = counts_tally(reader->cache.shared, event);
	pthread_mutex_unlock(reader->cache.classifying.lock);
}

void stack_reader_digest(struct stack_reader *reader, const struct sample_batch *batch,
			 bool software)
{
	reader->stack.follows_ip = software;
	for (size_t i = 0; i < batch->count; i++)
		meet_event(reader, batch->samples[i].event->index);
	struct stack_lookup *lookup = &reader->lookup;
	for (size_t done = 0; done < batch->count; done += lookup->sample_count) {
		stack_lookup_fill(&reader->cache, batch->samples + done, batch->count - done,
				  software, reader->counters.items, lookup);
		size_t counted = reader->digest.sightings.count;
		for (size_t i = 0; i < lookup->sample_count; i++)
			digest_sample(reader, &batch->samples[done + i], &lookup->samples[i]);
		batch_digest_count_busy(&reader->digest, counted);
	}
}

void stack_reader_add_digest(struct stack_reader *reader)
{
	tallies_add(reader->tallies.items, &reader->digest);
}

void stack_reader_finish(struct stack_reader *reader)
{
	tallies_settle(reader->tallies.items, &reader->digest);
	batch_digest_free(&reader->digest);
	step_cache_flush(&reader->cache);
	pthread_mutex_lock(reader->cache.classifying.lock);
	for (size_t event = 0; event < reader->tallies.count; event++) {
		struct tally *tally = reader->tallies.items[event];
		const struct event_counters *counters = &reader->counters.items[event];
		if (!tally)
			continue;
		tally->branches += counters->branches;
		for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++)
			tally->dropped[reason] += counters->dropped[reason];
		tally->stack_depth = MAX(tally->stack_depth, counters->stack_depth);
	}
	pthread_mutex_unlock(reader->cache.classifying.lock);
	step_cache_free(&reader->cache);
	vec_free(&reader->tallies);
	vec_free(&reader->counters);
	free(reader);
}
