/* Turns raw stack entries into indices of steps. */
#include "ingest/count/stack_lookup.h"

_Static_assert((int)LOOKUP_ENTRIES >= STACK_MAX_DEPTH, "any one stack fits");

enum { PREFETCH_AHEAD = 2 };

/* Where the reading of a stack stands. */
struct stack_cursor {
	struct found_entry *next;
	uint64_t seed;
	uint64_t start;	  /* of the next entry's range, or 0 */
	uint32_t carried; /* the cycles of that range up to an entry that was no branch */
};

static bool is_blank(const struct branch_entry *entry)
{
	return !(entry->from | entry->to);
}

static bool is_wrong_path(uint32_t flags)
{
	return (flags & ENTRY_SPECULATION) == ENTRY_WRONG_PATH;
}

/*
 * In a stack of user branches, older kernels leave the entries into and out of the kernel, and BRBE
 * leaves them with one end 0. Newer ones drop them. All must give the same chains.
 */
static bool touches_kernel(const struct branch_entry *entry)
{
	return (int64_t)entry->from <= 0 || (int64_t)entry->to <= 0;
}

/* A restarted instruction leads to itself, and arm64's isb to the next. */
static bool may_be_no_branch(const struct branch_entry *entry)
{
	return entry->to == entry->from || (entry->to == entry->from + 4 && entry->to % 4 == 0);
}

/* A tight loop repeats an entry too, but then the code runs between them. */
static bool is_double(const struct step_cache *cache, uint32_t before, uint32_t step)
{
	return cache->slots[step].traits & STEP_MAY_BE_DOUBLE &&
	       cache->facts[before].from == cache->facts[step].from;
}

static uint32_t get_step(struct step_cache *cache, const struct sample *sample,
			 const struct stack_cursor *reading, uint64_t from, uint64_t to,
			 uint32_t context)
{
	return step_cache_get(cache, sample,
			      step_key(reading->seed, reading->start, from, to, context),
			      reading->start, from, to, context);
}

/* Any entry. A blank one is a gap, and no range is made across it. */
static void read_entry(struct step_cache *cache, const struct sample *sample,
		       const struct branch_entry *entry, uint32_t flags,
		       struct event_counters *counters, struct stack_cursor *reading)
{
	if (is_blank(entry)) {
		counters->branches--;
		reading->start = 0;
		return;
	}
	if (is_wrong_path(flags)) {
		counters->dropped[DROP_WRONG_PATH]++;
		return;
	}
	if (entry->flags & ENTRY_NOT_TAKEN) {
		counters->dropped[DROP_NO_BRANCH]++;
		return;
	}
	if (sample->event->user_branches && touches_kernel(entry)) {
		counters->dropped[DROP_UNMAPPED]++;
		return;
	}
	uint32_t context =
		(flags & CONTEXT_FROM_FLAGS) | (may_be_no_branch(entry) ? CONTEXT_SUSPECT : 0);
	uint32_t step = get_step(cache, sample, reading, entry->from, entry->to, context);
	if (context & CONTEXT_SUSPECT) {
		step_cache_classify(cache);
		if (cache->slots[step].traits & STEP_NO_BRANCH) {
			counters->dropped[DROP_NO_BRANCH]++;
			reading->carried += entry_cycles(flags);
			return;
		}
	}
	/* drop_doubles() would drop the carried cycles with it. */
	if (reading->carried && reading->start && reading->start == entry->to) {
		step_cache_classify(cache);
		if (is_double(cache, reading->next[-1].step, step)) {
			counters->dropped[DROP_DOUBLED]++;
			return;
		}
	}
	*reading->next = (struct found_entry){step, entry_add_cycles(flags, reading->carried)};
	*reading = (struct stack_cursor){reading->next + 1, reading->seed, entry->to, 0};
}

static inline uint64_t plain_key(uint64_t seed, uint64_t start, const struct branch_entry *entry)
{
	return step_key(seed, start, entry->from, entry->to,
			entry->flags & (CONTEXT_FROM_FLAGS | ENTRY_NOT_TAKEN));
}

/*
 * Reads on from before `end`, as nearly always, while entries are known. No entry that read_entry()
 * might leave out is known by its plain key. Returns the end of what is left.
 */
__attribute__((noinline)) static const struct branch_entry *
read_known_entries(const struct step_cache *cache, const struct branch_entry *entries,
		   const struct branch_entry *end, uint32_t kept_flags,
		   struct stack_cursor *reading)
{
	uint64_t *index = cache->index;
	const struct step_slot *slots = cache->slots;
	struct found_entry *next = reading->next;
	uint64_t start = reading->start, seed = reading->seed;
	for (; end > entries; end--) {
		uint64_t step = step_find(index, plain_key(seed, start, end - 1));
		if (step >= MOST_STEPS)
			break;
		__builtin_prefetch(&slots[step]);
		start = end[-1].to;
		*next++ =
			(struct found_entry){(uint32_t)step, (uint32_t)end[-1].flags & kept_flags};
	}
	reading->next = next;
	reading->start = start;
	return end;
}

static void read_stack(struct step_cache *cache, const struct sample *sample,
		       struct event_counters *counters, struct stack_cursor *reading)
{
	const struct branch_entry *entries = sample->branches;
	uint32_t kept_flags =
		sample->event->prediction_invented ? ~(uint32_t)ENTRY_PREDICTION : UINT32_MAX;
	counters->branches += sample->branch_count;
	if (sample->branch_count)
		__builtin_prefetch(&cache->index[step_home(
			step_key(reading->seed, entries->to, sample->ip, 0, CONTEXT_PROBE))]);
	const struct branch_entry *end = read_known_entries(
		cache, entries, entries + sample->branch_count, kept_flags, reading);
	/* Where one step is new, the rest are likely to be rare, and so slow to fetch. */
	for (const struct branch_entry *entry = entries; entry + 1 < end; entry++)
		__builtin_prefetch(
			&cache->index[step_home(plain_key(reading->seed, entry[1].to, entry))]);
	while (end > entries) {
		end--;
		read_entry(cache, sample, end, (uint32_t)end->flags & kept_flags, counters,
			   reading);
		if (!reading->carried)
			end = read_known_entries(cache, entries, end, kept_flags, reading);
	}
}

/* Fills in `*found`, whose `first` is set, and its entries. */
static void read_sample(struct step_cache *cache, const struct sample *sample, bool software,
			struct event_counters *counters, struct found_entry *entries,
			struct found_sample *found)
{
	counters->stack_depth = MAX(counters->stack_depth, sample->branch_count);
	struct stack_cursor reading = {.next = entries, .seed = step_seed(sample)};
	if (sample->event->stack_mode == STACKS_ALL)
		read_stack(cache, sample, counters, &reading);
	else
		for (size_t i = 0; i < sample->branch_count; i++)
			counters->branches += !is_blank(&sample->branches[i]);
	found->count = (uint32_t)(reading.next - entries);
	bool follows = software && found->count;
	if (follows)
		reading.start = cache->facts[entries->step].from;
	found->probe = get_step(cache, sample, &reading, sample->ip, 0,
				CONTEXT_PROBE | (follows ? CONTEXT_PROBE_FOLLOWS : 0));
	__builtin_prefetch(&cache->slots[found->probe], 1);
}

static void drop_doubles(const struct step_cache *cache, struct found_entry *entries,
			 struct event_counters *counters, struct found_sample *found)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < found->count; i++)
		if (!kept || !is_double(cache, entries[kept - 1].step, entries[i].step))
			entries[kept++] = entries[i];
	counters->dropped[DROP_DOUBLED] += found->count - kept;
	found->count = kept;
}

void stack_lookup_fill(struct step_cache *cache, const struct sample *samples, size_t count,
		       bool software, struct event_counters *counters, struct stack_lookup *ret)
{
	step_cache_make_room(cache, LOOKUP_ENTRIES + LOOKUP_SAMPLES);
	size_t i = 0;
	for (uint32_t used = 0;
	     i < MIN(count, LOOKUP_SAMPLES) && samples[i].branch_count <= LOOKUP_ENTRIES - used;
	     used += ret->samples[i++].count) {
		/* Stacks are read backward while samples go forward, which is not foreseen. */
		const struct sample *soon = &samples[MIN(i + PREFETCH_AHEAD, count - 1)];
		if (soon->branch_count)
			prefetch_bytes(soon->branches, soon->branch_count * sizeof *soon->branches);
		ret->samples[i].first = used;
		read_sample(cache, &samples[i], software, &counters[samples[i].event->index],
			    ret->entries + used, &ret->samples[i]);
	}
	ret->sample_count = i;
	step_cache_classify(cache);
	while (cache->has_doubles && i--)
		drop_doubles(cache, ret->entries + ret->samples[i].first,
			     &counters[samples[i].event->index], &ret->samples[i]);
}
