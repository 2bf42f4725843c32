/* Cuts each sample's branch stack into chains, and places the sample's IP in it. */
#include "ingest/stacks.h"

#include "ingest/step_cache.h"

enum {
	MOST_SKID = 8, /* the newest ranges in which an IP is looked for */
	PREFETCH_AHEAD = 2,
	LONGEST_FOLDED_LOOP = 16,
	MOST_CONTEXT = CHAIN_MAX_RANGES - 1,
	ENTRIES_BETWEEN_FLUSHES = INT32_MAX,
};

/* The usable entries of one stack, oldest first. Stretch i leads up to entry i. */
struct stack {
	size_t depth;
	uint32_t first; /* of its stretches, in the digest */
	const uint32_t *stretches;
	const struct cached_step *steps[STACK_MAX_DEPTH];
	uint32_t flags[STACK_MAX_DEPTH];
	uint32_t edges[STACK_MAX_DEPTH];
	/* After entry i: the ranges since the last cut by a branch, or NO_INDEX if none is known.
	 */
	uint32_t since_cut[STACK_MAX_DEPTH];
};

struct event_counters {
	uint64_t branches, wrong_path, doubled;
	uint32_t stack_depth;
};

struct stack_reader {
	struct step_cache cache;
	uint64_t entries_cached; /* since the last flush */
	bool software;
	struct batch_digest digest;
	VEC(struct tally *) tallies;	     /* by event: those that this thread has met */
	VEC(struct event_counters) counters; /* by event */
	struct stack stack;
};

struct stack_reader *stack_reader_create(struct counts *counts, pthread_mutex_t *lock)
{
	struct stack_reader *reader = xcalloc(1, sizeof *reader);
	reader->cache = (struct step_cache){.counts = counts, .lock = lock};
	return reader;
}

static void count_entry(struct cached_step *step, uint32_t flags)
{
	uint32_t cycles = entry_cycles(flags);
	step->outcomes[flags & (ENTRY_PREDICTED | ENTRY_MISPREDICTED)]++;
	if (cycles) {
		unsigned bucket = 31 - (unsigned)__builtin_clz(2 * cycles - 1);
		step->histogram[MIN(bucket, CYCLE_BUCKETS - 1)]++;
		step->cycles += cycles;
		step->squares += (uint64_t)cycles * cycles;
	}
}

/* Looks up and counts each entry. An all-zero one is a gap; no range is made across it. */
static void read_stack(struct stack_reader *reader, const struct sample *sample, uint64_t context)
{
	struct stack *stack = &reader->stack;
	struct event_counters *counters = &reader->counters.items[sample->event->index];
	vec_reserve(&reader->digest.stretches, (size_t)sample->branch_count + 1);
	uint32_t *stretches = reader->digest.stretches.items + reader->digest.stretches.count;
	uint32_t kept_flags = sample->event->prediction_invented
				      ? ~(uint32_t)(ENTRY_PREDICTED | ENTRY_MISPREDICTED)
				      : UINT32_MAX;
	uint64_t start = 0, last_from = 0;
	size_t depth = 0;
	for (size_t i = sample->branch_count; i--;) {
		uint64_t from = sample->branches[i].from, to = sample->branches[i].to;
		uint32_t flags = (uint32_t)sample->branches[i].flags & kept_flags;
		if (!(from | to)) {
			start = 0;
			continue;
		}
		if ((flags & ENTRY_SPECULATION) == ENTRY_WRONG_PATH) {
			counters->wrong_path++;
			counters->branches++;
			continue;
		}
		struct cached_step *step =
			step_cache_find(&reader->cache, sample->space, start, from, to,
					context | (flags & CONTEXT_FROM_FLAGS));
		/* A tight loop repeats an entry too, but then the code runs from one to the next.
		 */
		if (step->stretch == NO_INDEX && to == start && from == last_from) {
			counters->doubled++;
			counters->branches++;
			continue;
		}
		count_entry(step, flags);
		stack->steps[depth] = step;
		stack->flags[depth] = flags;
		stack->edges[depth] = step->edge;
		stretches[depth++] = step->stretch;
		start = to;
		last_from = from;
	}
	counters->branches += depth;
	stack->depth = depth;
	stack->stretches = stretches;
	stack->first = (uint32_t)reader->digest.stretches.count;
	reader->digest.stretches.count += depth;
}

static uint64_t add_to_path(uint64_t hash, uint32_t index)
{
	hash = (hash + index + 1) * 0x9e3779b97f4a7c15U;
	return hash ^ hash >> 29;
}

/*
 * Where a chain ends is as good as random to the branch predictor, so a sighting is written at
 * every entry, and kept only where one ends.
 */
static void cut_chains(struct stack_reader *reader, uint16_t event)
{
	struct stack *stack = &reader->stack;
	vec_reserve(&reader->digest.sightings, stack->depth + 1);
	struct sighting *first = reader->digest.sightings.items + reader->digest.sightings.count;
	struct sighting *next = first;
	uint32_t since_cut = NO_INDEX, length = 0, cycles = 0, untimed = 0;
	uint64_t hash = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct cached_step *step = stack->steps[i];
		uint32_t entry = entry_cycles(stack->flags[i]), cuts = step->cuts;
		uint32_t broken =
			(since_cut == NO_INDEX) | (step->stretch == NO_INDEX) | step->interrupts;
		since_cut = (since_cut + 1) | -broken;
		length++;
		cycles += entry;
		untimed |= entry == 0;
		hash = add_to_path(hash, step->stretch);
		*next = (struct sighting){.key = hash,
					  .first = i + 1 - length,
					  .weight = since_cut,
					  .cycles = cycles & (untimed - 1),
					  .event = event,
					  .length = (uint8_t)length};
		uint32_t ends = cuts | (length == CHAIN_MAX_RANGES), keep = ends - 1;
		next += ends & (broken ^ 1);
		length &= keep, cycles &= keep, untimed &= keep;
		hash &= (uint64_t)(int64_t)(int32_t)keep;
		since_cut &= cuts - 1;
		stack->since_cut[i] = since_cut;
	}
	for (struct sighting *seen = first; seen < next; seen++) {
		uint32_t needed = seen->weight, last = seen->first + seen->length - 1;
		seen->continues = needed > seen->length;
		seen->weight = WEIGHT_ONE / ((uint32_t)stack->depth - needed);
		seen->first += stack->first;
		/* A software sample sees where its chain goes, and not where it came from. */
		seen->exit = reader->software && stack->steps[last]->cuts ? stack->edges[last]
									  : NO_INDEX;
		seen->key = add_to_path(seen->key, seen->exit);
	}
	reader->digest.sightings.count += (size_t)(next - first);
}

static bool is_whole(const struct stack *stack, size_t entry)
{
	return stack->stretches[entry] != NO_INDEX && !stack->steps[entry]->interrupts;
}

/* The entry that ends the newest range around `ip`, among the last `most`; 0 if there is none. */
static size_t newest_range_with(const struct stack *stack, uint64_t ip, size_t most)
{
	for (size_t i = stack->depth; i-- > 1 && most--;)
		if (stack->stretches[i] != NO_INDEX && stack->steps[i]->start <= ip &&
		    ip <= stack->steps[i]->from)
			return i;
	return 0;
}

/* The ranges of the running chain, up to entry `last`, whose target starts the IP's range. */
static void place_after(const struct stack *stack, size_t last, struct placement *placement)
{
	size_t length = stack->since_cut[last] % CHAIN_MAX_RANGES;
	placement->anchored = stack->since_cut[last] != NO_INDEX;
	if (!placement->anchored)
		for (length = 0; length < MOST_CONTEXT && is_whole(stack, last - length);)
			length++;
	placement->first = stack->first + (uint32_t)(last + 1 - length);
	placement->length = (uint8_t)length;
}

/* The ranges that follow the IP's, which the oldest entry ends, up to the next cut. */
static void place_before(const struct stack *stack, struct placement *placement)
{
	size_t last = 0;
	while (!stack->steps[last]->cuts && last < MOST_CONTEXT && last + 1 < stack->depth &&
	       is_whole(stack, last + 1))
		last++;
	placement->anchored = stack->steps[last]->cuts;
	placement->exit = placement->anchored ? stack->edges[last] : NO_INDEX;
	placement->first = stack->first + 1;
	placement->length = (uint8_t)last;
}

/* Returns how many of the stack's entries came before the IP. */
static size_t place_ip(const struct stack_reader *reader, uint64_t ip, bool straight,
		       struct placement *placement)
{
	const struct stack *stack = &reader->stack;
	if (reader->software) {
		placement->placed = straight;
		if (straight)
			place_before(stack, placement);
		/* No branch before the sample is known, but a loop soon comes to the same place. */
		return newest_range_with(stack, ip, stack->depth);
	}
	size_t before = straight ? stack->depth : newest_range_with(stack, ip, MOST_SKID);
	if (!before)
		return stack->depth;
	/* An interrupt returns to the middle of a range, whose start is not known. */
	placement->placed = !stack->steps[before - 1]->interrupts;
	if (!placement->placed)
		return before;
	if (!straight)
		placement->stretch = stack->stretches[before];
	place_after(stack, before - 1, placement);
	return before;
}

/*
 * For the loop that the entry before `end` closes: how many entries one pass has, with the number
 * of equal passes in a row in `*passes`. That is 1 where the loop is not seen to repeat.
 */
static size_t loop_length(const struct stack *stack, size_t end, size_t *passes)
{
	const uint32_t *edges = stack->edges;
	size_t length = 1, repeated = 0;
	*passes = 1;
	while (length < end && length <= LONGEST_FOLDED_LOOP &&
	       edges[end - 1 - length] != edges[end - 1])
		length++;
	if (length > LONGEST_FOLDED_LOOP)
		return 1;
	while (repeated + length < end &&
	       edges[end - 1 - repeated] == edges[end - 1 - repeated - length])
		repeated++;
	*passes = 1 + repeated / length;
	return length;
}

/* Notes the branches before entry `end`, newest first, with each loop's repeats left out. */
static void trace_history(const struct stack *stack, size_t end, struct sample_digest *digest)
{
	size_t depth = 0, pass_end = 0, resume = 0;
	while (depth < HISTORY_DEPTH && end) {
		size_t passes = 1, length = 0;
		if (!pass_end)
			length =
				stack->steps[end - 1]->loops ? loop_length(stack, end, &passes) : 0;
		if (passes > 1) {
			pass_end = end - length;
			resume = end - passes * length;
		}
		end--;
		digest->edges[depth] = stack->edges[end];
		digest->flags[depth] = stack->flags[end];
		digest->iterations[depth++] = (uint16_t)passes;
		digest->history_key = add_to_path(digest->history_key, stack->edges[end]);
		/* What came before a gap in the stack did not lead here. */
		if (stack->stretches[end] == NO_INDEX)
			break;
		if (pass_end && end == pass_end) {
			end = resume;
			pass_end = 0;
		}
	}
	digest->depth = (uint8_t)depth;
}

static const struct cached_step *count_ip(struct stack_reader *reader, const struct sample *sample,
					  uint64_t context)
{
	const struct stack *stack = &reader->stack;
	uint64_t bound = 0;
	if (stack->depth)
		bound = reader->software ? stack->steps[0]->from
					 : stack->steps[stack->depth - 1]->to;
	context |= reader->software ? CONTEXT_PROBE | CONTEXT_PROBE_FOLLOWS : CONTEXT_PROBE;
	struct cached_step *probe =
		step_cache_find(&reader->cache, sample->space, bound, sample->ip, 0, context);
	probe->outcomes[0]++;
	probe->cycles += sample->period;
	return probe;
}

static void digest_stack(struct stack_reader *reader, const struct sample *sample, uint64_t context)
{
	uint16_t event = (uint16_t)sample->event->index;
	read_stack(reader, sample, context);
	cut_chains(reader, event);
	const struct cached_step *probe = count_ip(reader, sample, context);

	vec_reserve(&reader->digest.samples, 1);
	struct sample_digest *digest =
		&reader->digest.samples.items[reader->digest.samples.count++];
	struct placement *placement = &digest->placement;
	*placement = (struct placement){.events = sample->period,
					.probe = probe->step,
					.stretch = NO_INDEX,
					.exit = NO_INDEX};
	size_t before = place_ip(reader, sample->ip, probe->straight, placement);
	uint64_t key = add_to_path(0, probe->step);
	digest->event = event;
	digest->history_key = key;
	trace_history(&reader->stack, before, digest);

	key = add_to_path(add_to_path(key, placement->stretch), placement->exit);
	for (size_t i = 0; i < placement->length; i++)
		key = add_to_path(key, reader->digest.stretches.items[placement->first + i]);
	digest->placement_key = add_to_path(key, (uint32_t)placement->placed + placement->anchored);
}

static void meet_event(struct stack_reader *reader, uint32_t event)
{
	vec_extend_to(&reader->tallies, (size_t)event + 1);
	vec_extend_to(&reader->counters, (size_t)event + 1);
	pthread_mutex_lock(reader->cache.lock);
	reader->tallies.items[event] = counts_tally(reader->cache.counts, event);
	pthread_mutex_unlock(reader->cache.lock);
}

static void digest_sample(struct stack_reader *reader, const struct sample *sample)
{
	uint32_t event = sample->event->index;
	if (event >= reader->tallies.count || !reader->tallies.items[event])
		meet_event(reader, event);
	struct event_counters *counters = &reader->counters.items[event];
	counters->stack_depth = MAX(counters->stack_depth, sample->branch_count);
	size_t entries = (size_t)sample->branch_count + 1;
	reader->entries_cached += entries;
	if (reader->cache.count + entries > reader->cache.capacity)
		step_cache_make_room(&reader->cache, entries);

	if (sample->event->stack_mode == STACKS_ALL) {
		digest_stack(reader, sample, step_context(sample));
		return;
	}
	for (size_t i = 0; i < sample->branch_count; i++)
		counters->branches += (sample->branches[i].from | sample->branches[i].to) != 0;
	reader->stack.depth = 0;
	count_ip(reader, sample, step_context(sample));
}

/* Each stack is read backward while the samples go forward, which the processor does not foresee.
 */
__attribute__((always_inline)) static inline void prefetch_stack(const struct sample *sample)
{
	for (size_t at = 0; at < sample->branch_count * sizeof *sample->branches; at += 64)
		__builtin_prefetch((const char *)sample->branches + at);
}

void stack_reader_digest(struct stack_reader *reader, const struct sample_batch *batch,
			 bool software)
{
	reader->software = software;
	for (size_t i = 0; i < batch->count; i++) {
		if (i + PREFETCH_AHEAD < batch->count)
			prefetch_stack(&batch->samples[i + PREFETCH_AHEAD]);
		digest_sample(reader, &batch->samples[i]);
	}
	if (reader->entries_cached > ENTRIES_BETWEEN_FLUSHES) {
		step_cache_flush(&reader->cache);
		reader->entries_cached = 0;
	}
}

void stack_reader_add_digest(struct stack_reader *reader)
{
	tallies_add(reader->tallies.items, &reader->digest);
}

void stack_reader_finish(struct stack_reader *reader)
{
	step_cache_flush(&reader->cache);
	pthread_mutex_lock(reader->cache.lock);
	for (size_t event = 0; event < reader->tallies.count; event++) {
		struct tally *tally = reader->tallies.items[event];
		const struct event_counters *counters = &reader->counters.items[event];
		if (!tally)
			continue;
		tally->branches += counters->branches;
		tally->wrong_path += counters->wrong_path;
		tally->doubled += counters->doubled;
		tally->stack_depth = MAX(tally->stack_depth, counters->stack_depth);
	}
	pthread_mutex_unlock(reader->cache.lock);
	step_cache_free(&reader->cache);
	batch_digest_free(&reader->digest);
	vec_free(&reader->tallies);
	vec_free(&reader->counters);
	free(reader);
}
