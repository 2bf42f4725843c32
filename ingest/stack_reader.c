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
	uint64_t context;		     /* of the sample in hand */
	struct stack stack;
	uint64_t keys[2][STACK_MAX_DEPTH]; /* of the entries of that sample and of the next */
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

/* Where the reading of a stack stands. */
struct reading {
	struct stack_entry *next;
	uint32_t *stretches;
	uint64_t start;	  /* of the next entry's range, or 0 */
	uint32_t carried; /* the cycles of that range up to an instruction that was restarted */
};

static inline void take_entry(struct step_cache *cache, struct step_slot *slot, uint32_t flags,
			      struct reading *reading)
{
	reading->next->edge = slot->edge;
	reading->next->traits = slot->traits;
	reading->next->flags = flags;
	reading->next++;
	*reading->stretches++ = slot->stretch;
	count_entry(cache, slot, flags);
}

/* Any entry. A blank one is a gap, and no range is made across it. False if it was left out. */
__attribute__((noinline)) static bool read_entry(struct stack_reader *reader,
						 const struct sample *sample,
						 const struct branch_entry *entry, uint32_t flags,
						 struct reading *reading)
{
	uint64_t *skipped = reader->counters.items[sample->event->index].skipped,
		 start = reading->start;
	if (is_blank(entry)) {
		reading->start = 0;
		return false;
	}
	if ((flags & ENTRY_SPECULATION) == ENTRY_WRONG_PATH) {
		skipped[DROP_WRONG_PATH]++;
		return false;
	}
	struct step_slot *slot =
		step_cache_find(&reader->cache, sample->space, start, entry->from, entry->to,
				reader->context | (flags & CONTEXT_FROM_FLAGS));
	if (slot->traits & STEP_RESTARTS) {
		skipped[DROP_RESTARTED]++;
		reading->carried += entry_cycles(flags);
		return false;
	}
	/* A tight loop repeats an entry too, but then the code runs between them. */
	if (slot->stretch == NO_INDEX && start && start == entry->to &&
	    source_of(reader, reading->next - 1) == entry->from) {
		skipped[DROP_DOUBLED]++;
		return false;
	}
	take_entry(&reader->cache, slot, entry_add_cycles(flags, reading->carried), reading);
	reading->carried = 0;
	reading->start = entry->to;
	return true;
}

/*
 * Counts the usable entries and fills the stack with them, and returns the newest one's target.
 * Nearly every entry ends a known range that starts at its neighbour's target, as `keys` assume.
 */
static uint64_t count_entries(struct stack_reader *reader, const struct sample *sample,
			      const uint64_t *keys, uint32_t *stretches)
{
	const struct branch_entry *entries = sample->branches;
	uint32_t kept_flags =
		sample->event->prediction_invented ? ~(uint32_t)ENTRY_PREDICTION : UINT32_MAX;
	struct step_slot *slots = reader->cache.slots;
	unsigned shift = reader->cache.slot_shift;
	struct reading reading = {.next = reader->stack.entries};
	reading.stretches = stretches;
	for (size_t left = sample->branch_count; left--;) {
		if (!read_entry(reader, sample, &entries[left],
				(uint32_t)entries[left].flags & kept_flags, &reading))
			continue;
		struct reading plain = reading;
		for (; left; left--) {
			uint32_t flags = (uint32_t)entries[left - 1].flags & kept_flags;
			struct step_slot *slot = &slots[keys[left - 1] >> shift];
			if (__builtin_expect(
				    slot->key != keys[left - 1] || slot->stretch == NO_INDEX ||
					    (flags & ENTRY_SPECULATION) == ENTRY_WRONG_PATH,
				    0))
				break;
			take_entry(&reader->cache, slot, flags, &plain);
		}
		reading = (struct reading){plain.next, plain.stretches, entries[left].to, 0};
	}
	reader->stack.depth = (size_t)(reading.next - reader->stack.entries);
	reader->counters.items[sample->event->index].branches += reader->stack.depth;
	return reading.start;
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

static void digest_stack(struct stack_reader *reader, const struct sample *sample,
			 const uint64_t *keys)
{
	uint64_t context = reader->context = step_context(sample);
	struct stack *stack = &reader->stack;
	struct batch_digest *digest = &reader->digest;
	vec_reserve(&digest->stretches, (size_t)sample->branch_count + 1);
	uint32_t *stretches = digest->stretches.items + digest->stretches.count;
	stack->event = (uint16_t)sample->event->index;
	stack->facts = reader->cache.facts;
	stack->first = (uint32_t)digest->stretches.count;
	stack->stretches = stretches;
	uint64_t bound = count_entries(reader, sample, keys, stretches);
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

static void digest_sample(struct stack_reader *reader, const struct sample *sample,
			  const uint64_t *keys)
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
		digest_stack(reader, sample, keys);
		return;
	}
	for (size_t i = 0; i < sample->branch_count; i++)
		counters->branches += !is_blank(&sample->branches[i]);
	count_ip(&reader->cache, sample, 0, step_context(sample));
}

/*
 * Stacks are read backward while samples go forward, which the processor does not foresee. gcc
 * drops the call of a function that only prefetches, unless it is inlined.
 */
__attribute__((always_inline)) static inline void prefetch_stack(const struct sample *sample)
{
	for (size_t at = 0; at < sample->branch_count * sizeof *sample->branches; at += 64)
		__builtin_prefetch((const char *)sample->branches + at, 0, 0);
}

/* Works out the keys that a plain stack has, and fetches their slots, so that the waits overlap. */
static void prepare_keys(const struct step_cache *cache, const struct sample *sample,
			 uint64_t *restrict keys)
{
	const struct step_slot *slots = cache->slots;
	const struct branch_entry *entries = sample->branches;
	unsigned shift = cache->slot_shift;
	uint64_t context = step_context(sample), start = 0;
	for (size_t i = sample->branch_count; i--;) {
		keys[i] = step_key(start, branch_key(entries[i].from, entries[i].to),
				   context | (entries[i].flags & CONTEXT_FROM_FLAGS));
		__builtin_prefetch(&slots[keys[i] >> shift]);
		start = entries[i].to;
	}
	__builtin_prefetch(
		&slots[step_key(start, branch_key(sample->ip, 0), context | CONTEXT_PROBE) >>
		       shift]);
}

void stack_reader_digest(struct stack_reader *reader, const struct sample_batch *batch,
			 bool software)
{
	reader->stack.follows_ip = software;
	step_cache_make_room(&reader->cache, 1);
	prepare_keys(&reader->cache, batch->samples, reader->keys[0]);
	for (size_t i = 0; i < batch->count; i++) {
		if (i + PREFETCH_AHEAD < batch->count)
			prefetch_stack(&batch->samples[i + PREFETCH_AHEAD]);
		if (i + 1 < batch->count)
			prepare_keys(&reader->cache, &batch->samples[i + 1],
				     reader->keys[(i + 1) % 2]);
		digest_sample(reader, &batch->samples[i], reader->keys[i % 2]);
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
