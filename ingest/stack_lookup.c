/* Turns raw stack entries into indices of steps. Nothing here waits for a step's slot. */
#include "ingest/stack_lookup.h"

_Static_assert((int)LOOKUP_ENTRIES >= STACK_MAX_DEPTH, "any one stack fits");

enum { PREFETCH_AHEAD = 2 };

/* Where the reading of a stack stands. */
struct reading {
	struct found_entry *next;
	uint64_t start;	  /* of the next entry's range, or 0 */
	uint32_t carried; /* the cycles of that range up to an instruction that was restarted */
};

static bool is_blank(const struct branch_entry *entry)
{
	return !(entry->from | entry->to);
}

static bool is_wrong_path(uint32_t flags)
{
	return (flags & ENTRY_SPECULATION) == ENTRY_WRONG_PATH;
}

/* Any entry. A blank one is a gap, and no range is made across it. */
static void read_entry(struct step_cache *cache, const struct sample *sample,
		       const struct branch_entry *entry, uint32_t flags,
		       struct event_counters *counters, struct reading *reading)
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
	uint32_t step = step_cache_search(cache, sample, reading->start, entry->from, entry->to,
					  flags & CONTEXT_FROM_FLAGS);
	if (entry->from == entry->to) {
		step_cache_classify(cache);
		if (cache->slots[step].traits & STEP_RESTARTS) {
			counters->dropped[DROP_RESTARTED]++;
			reading->carried += entry_cycles(flags);
			return;
		}
	}
	*reading->next = (struct found_entry){step, entry_add_cycles(flags, reading->carried)};
	*reading = (struct reading){reading->next + 1, entry->to, 0};
}

/* Reads on, as nearly always, while entries are plain and known. Returns how many are left. */
static size_t read_plain_entries(const struct step_cache *cache, const struct branch_entry *entries,
				 size_t left, uint64_t seed, uint32_t kept_flags,
				 struct reading *reading)
{
	const uint64_t *index = cache->index;
	const struct step_slot *slots = cache->slots;
	unsigned shift = cache->index_shift;
	struct found_entry *next = reading->next;
	uint64_t start = reading->start;
	for (; left; left--) {
		uint64_t from = entries[left - 1].from, to = entries[left - 1].to;
		uint32_t flags = (uint32_t)entries[left - 1].flags & kept_flags;
		uint64_t step = step_at_home(
			index, shift, step_key(seed, start, from, to, flags & CONTEXT_FROM_FLAGS));
		if (__builtin_expect(step >= MOST_STEPS || from == to || is_wrong_path(flags), 0))
			break;
		__builtin_prefetch(&slots[step], 1);
		*next++ = (struct found_entry){(uint32_t)step, flags};
		start = to;
	}
	reading->next = next;
	reading->start = start;
	return left;
}

static void read_stack(struct step_cache *cache, const struct sample *sample,
		       struct event_counters *counters, struct reading *reading)
{
	const struct branch_entry *entries = sample->branches;
	uint32_t kept_flags =
		sample->event->prediction_invented ? ~(uint32_t)ENTRY_PREDICTION : UINT32_MAX;
	uint64_t seed = step_seed(sample);
	counters->branches += sample->branch_count;
	for (size_t left = sample->branch_count; left;) {
		if (!reading->carried)
			left = read_plain_entries(cache, entries, left, seed, kept_flags, reading);
		if (!left--)
			break;
		read_entry(cache, sample, &entries[left],
			   (uint32_t)entries[left].flags & kept_flags, counters, reading);
	}
}

/* Fills in `*found`, whose `first` is set, and its entries. */
static void read_sample(struct step_cache *cache, const struct sample *sample, bool software,
			struct event_counters *counters, struct found_entry *entries,
			struct found_sample *found)
{
	counters->stack_depth = MAX(counters->stack_depth, sample->branch_count);
	struct reading reading = {.next = entries};
	if (sample->event->stack_mode == STACKS_ALL)
		read_stack(cache, sample, counters, &reading);
	else
		for (size_t i = 0; i < sample->branch_count; i++)
			counters->branches += !is_blank(&sample->branches[i]);
	found->count = (uint32_t)(reading.next - entries);
	bool follows = software && found->count;
	found->probe = step_cache_search(
		cache, sample, follows ? cache->facts[entries->step].from : reading.start,
		sample->ip, 0, CONTEXT_PROBE | (follows ? CONTEXT_PROBE_FOLLOWS : 0));
	__builtin_prefetch(&cache->slots[found->probe], 1);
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
}
