/* One thread's work on a batch: looks up and counts each stack entry, and digests each stack. */
#include "ingest/stack_reader.h"

#include "ingest/stack.h"

enum { PREFETCH_AHEAD = 3 };

struct event_counters {
	uint64_t branches, skipped[DROP_REASON_COUNT];
	uint32_t stack_depth;
};

struct stack_reader {
	struct step_cache cache;
	struct batch_digest digest;
	VEC(struct tally *) tallies;	     /* by event: those that this thread has met */
	VEC(struct event_counters) counters; /* by event */
	struct stack stack;
};

struct stack_reader *stack_reader_create(struct counts *counts, pthread_mutex_t *lock)
{
	struct stack_reader *reader = xcalloc(1, sizeof *reader);
	reader->cache = (struct step_cache){
		.shared = counts, .classifying = {.shared = &counts->classifier, .lock = lock}};
	return reader;
}

static bool is_blank(const struct branch_entry *entry)
{
	return !(entry->from | entry->to);
}

static uint64_t source_of(const struct stack_reader *reader, const struct stack_entry *entry)
{
	return reader->cache.facts[entry->traits >> STEP_INDEX_SHIFT].from;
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

/*
 * Counts the usable entries and fills the stack with them, and returns the newest one's target. A
 * blank entry is a gap, and no range is made across it.
 */
static uint64_t count_entries(struct stack_reader *reader, const struct sample *sample,
			      uint64_t context, uint32_t *stretches)
{
	struct event_counters *counters = &reader->counters.items[sample->event->index];
	struct stack_entry *first = reader->stack.entries, *next = first;
	uint32_t kept_flags =
		sample->event->prediction_invented ? ~(uint32_t)ENTRY_PREDICTION : UINT32_MAX;
	uint64_t start = 0;
	uint32_t carried = 0; /* the cycles of a range up to an instruction that was restarted */
	for (const struct branch_entry *entry = sample->branches + sample->branch_count;
	     entry > sample->branches;) {
		entry--;
		uint64_t from = entry->from, to = entry->to;
		uint32_t flags = (uint32_t)entry->flags & kept_flags;
		if (__builtin_expect(is_blank(entry), 0)) {
			start = 0;
			continue;
		}
		if (__builtin_expect((flags & ENTRY_SPECULATION) == ENTRY_WRONG_PATH, 0)) {
			counters->skipped[DROP_WRONG_PATH]++;
			continue;
		}
		struct step_slot *slot =
			step_cache_find(&reader->cache, sample->space, start, from, to,
					context | (flags & CONTEXT_FROM_FLAGS));
		if (__builtin_expect(slot->stretch == NO_INDEX, 0)) {
			if (slot->traits & STEP_RESTARTS) {
				counters->skipped[DROP_RESTARTED]++;
				carried += entry_cycles(flags);
				continue;
			}
			/*
			 * A tight loop repeats an entry too, but then the code runs between them.
			 */
			if (start && start == to && source_of(reader, next - 1) == from) {
				counters->skipped[DROP_DOUBLED]++;
				continue;
			}
		}
		if (__builtin_expect(carried != 0, 0)) {
			flags = entry_add_cycles(flags, carried);
			carried = 0;
		}
		next->edge = slot->edge;
		next->traits = slot->traits;
		next->flags = flags;
		next++;
		*stretches++ = slot->stretch;
		count_entry(&reader->cache, slot, flags);
		start = to;
	}
	reader->stack.depth = (size_t)(next - first);
	counters->branches += reader->stack.depth;
	return start;
}

static const struct step_slot *count_ip(struct step_cache *cache, const struct sample *sample,
					uint64_t bound, uint64_t context)
{
	struct step_slot *probe = step_cache_find(cache, sample->space, bound, sample->ip, 0,
						  context | CONTEXT_PROBE);
	probe->squares += sample->period;
	count_entry(cache, probe, 0);
	return probe;
}

static void digest_stack(struct stack_reader *reader, const struct sample *sample, uint64_t context)
{
	struct stack *stack = &reader->stack;
	struct batch_digest *digest = &reader->digest;
	vec_reserve(&digest->stretches, (size_t)sample->branch_count + 1);
	uint32_t *stretches = digest->stretches.items + digest->stretches.count;
	stack->event = (uint16_t)sample->event->index;
	stack->facts = reader->cache.facts;
	stack->first = (uint32_t)digest->stretches.count;
	stack->stretches = stretches;
	uint64_t bound = count_entries(reader, sample, context, stretches);
	digest->stretches.count += stack->depth;

	stack_cut(stack, digest);
	if (stack->follows_ip && stack->depth) {
		bound = source_of(reader, stack->entries);
		context |= CONTEXT_PROBE_FOLLOWS;
	}
	const struct step_slot *probe = count_ip(&reader->cache, sample, bound, context);
	vec_reserve(&digest->samples, 1);
	stack_place(stack, sample, probe, &digest->samples.items[digest->samples.count++]);
}

static void meet_event(struct stack_reader *reader, uint32_t event)
{
	vec_extend_to(&reader->tallies, (size_t)event + 1);
	vec_extend_to(&reader->counters, (size_t)event + 1);
	pthread_mutex_lock(reader->cache.classifying.lock);
	reader->tallies.items[event] = counts_tally(reader->cache.shared, event);
	pthread_mutex_unlock(reader->cache.classifying.lock);
}

static void digest_sample(struct stack_reader *reader, const struct sample *sample)
{
	uint32_t event = sample->event->index;
	if (event >= reader->tallies.count || !reader->tallies.items[event])
		meet_event(reader, event);
	struct event_counters *counters = &reader->counters.items[event];
	counters->stack_depth = MAX(counters->stack_depth, sample->branch_count);
	size_t entries = (size_t)sample->branch_count + 1;
	if (reader->cache.count + entries > reader->cache.capacity)
		step_cache_make_room(&reader->cache, entries);

	if (sample->event->stack_mode == STACKS_ALL) {
		digest_stack(reader, sample, step_context(sample));
		return;
	}
	for (size_t i = 0; i < sample->branch_count; i++)
		counters->branches += !is_blank(&sample->branches[i]);
	count_ip(&reader->cache, sample, 0, step_context(sample));
}

/* gcc drops the call of a function that only prefetches. */
#define PREFETCHER __attribute__((always_inline)) static inline void

/* Stacks are read backward while samples go forward, which the processor does not foresee. */
PREFETCHER prefetch_stack(const struct sample *sample)
{
	for (size_t at = 0; at < sample->branch_count * sizeof *sample->branches; at += 64)
		__builtin_prefetch((const char *)sample->branches + at, 0, 0);
}

/* The slots that a plain stack will need, so that the waits for them overlap. */
PREFETCHER prefetch_slots(const struct step_cache *cache, const struct sample *sample)
{
	uint64_t context = step_context(sample), start = 0;
	for (size_t i = sample->branch_count; i--;) {
		const struct branch_entry *entry = &sample->branches[i];
		uint64_t key = step_key(start, branch_key(entry->from, entry->to),
					context | (entry->flags & CONTEXT_FROM_FLAGS));
		__builtin_prefetch(step_cache_home(cache, key));
		start = entry->to;
	}
	__builtin_prefetch(step_cache_home(
		cache, step_key(start, branch_key(sample->ip, 0), context | CONTEXT_PROBE)));
}

void stack_reader_digest(struct stack_reader *reader, const struct sample_batch *batch,
			 bool software)
{
	reader->stack.follows_ip = software;
	for (size_t i = 0; i < batch->count; i++) {
		if (i + PREFETCH_AHEAD < batch->count)
			prefetch_stack(&batch->samples[i + PREFETCH_AHEAD]);
		if (i + 1 < batch->count && reader->cache.slots)
			prefetch_slots(&reader->cache, &batch->samples[i + 1]);
		digest_sample(reader, &batch->samples[i]);
	}
}

void stack_reader_add_digest(struct stack_reader *reader)
{
	tallies_add(reader->tallies.items, &reader->digest);
}

void stack_reader_finish(struct stack_reader *reader)
{
	tallies_settle(reader->tallies.items, &reader->digest);
	step_cache_flush(&reader->cache);
	pthread_mutex_lock(reader->cache.classifying.lock);
	for (size_t event = 0; event < reader->tallies.count; event++) {
		struct tally *tally = reader->tallies.items[event];
		const struct event_counters *counters = &reader->counters.items[event];
		if (!tally)
			continue;
		tally->branches += counters->branches;
		for (size_t reason = 0; reason < DROP_REASON_COUNT; reason++) {
			tally->skipped[reason] += counters->skipped[reason];
			tally->branches += counters->skipped[reason];
		}
		tally->stack_depth = MAX(tally->stack_depth, counters->stack_depth);
	}
	pthread_mutex_unlock(reader->cache.classifying.lock);
	step_cache_free(&reader->cache);
	batch_digest_free(&reader->digest);
	vec_free(&reader->tallies);
	vec_free(&reader->counters);
	free(reader);
}
