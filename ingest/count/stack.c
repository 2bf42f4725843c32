/* Counts a stack's entries, and cuts it into chains. Ingest spends most of its time here. */
#include "ingest/count/stack.h"

/* The histogram's bucket by cycles. */
static const uint8_t bucket_of[] = {
	[0] = CYCLE_BUCKETS,
	[1] = 0,
	[2] = 1,
	[3 ... 4] = 2,
	[5 ... 8] = 3,
	[9 ... 16] = 4,
	[17 ... 32] = 5,
	[33 ... 64] = 6,
	[65 ... 128] = 7,
	[129 ... 256] = 8,
	[257 ... 512] = 9,
	[513 ... 1024] = 10,
	[1025 ... CYCLES_SATURATED] = 11,
};
_Static_assert(CYCLE_BUCKETS == 12, "the table has all the buckets");
_Static_assert(UINT64_C(4) * STEP_SPILL_COUNT * CYCLES_SATURATED <= UINT32_MAX,
	       "a slot is spilled before its cycles can wrap");

/* One less than the cycles, so that an entry without any adds 2^32 - 1. */
static inline uint32_t entry_time(uint32_t flags)
{
	return entry_cycles(flags) - 1;
}

void stack_init(struct stack *stack, struct step_cache *cache)
{
	stack->cache = cache;
	for (uint32_t places = 1; places <= STACK_MAX_DEPTH; places++)
		stack->weights[places] = WEIGHT_ONE / places;
}

uint32_t stack_keep_stretches(const struct stack *stack, size_t first, size_t count,
			      struct batch_digest *digest)
{
	uint32_t index = (uint32_t)digest->stretches.count;
	vec_reserve(&digest->stretches, count);
	for (size_t i = 0; i < count; i++)
		digest->stretches.items[index + i] = stack_slot(stack, first + i)->stretch;
	digest->stretches.count += count;
	return index;
}

/* Where a chain ends is as good as random to the branch predictor, so nothing here asks. */
void stack_count(struct stack *stack, struct step_slot *probe, uint64_t events)
{
	probe->squares += events;
	if (++probe->outcomes[0] == STEP_SPILL_COUNT)
		step_cache_spill(stack->cache, probe);

	struct step_slot *slots = stack->cache->slots;
	const struct found_entry *entries = stack->entries;
	uint64_t path = 0, time = 0;
	size_t cuts = 0;
	for (size_t i = 0, depth = stack->depth; i < depth; i++) {
		struct step_slot *slot = &slots[entries[i].step];
		uint32_t flags = entries[i].flags;
		uint64_t cycles = entry_cycles(flags), goes_on = (uint64_t)slot->goes_on;
		stack->edges[i] = slot->edge;
		stack->cuts.entries[cuts] = (uint32_t)i;
		stack->cuts.paths[cuts] = path = path_extend(path, slot->in_path);
		stack->cuts.times[cuts] = time += entry_time(flags);
		cuts += goes_on + 1;
		path &= goes_on;
		time &= goes_on;

		slot->cycles += (uint32_t)cycles;
		slot->histogram[bucket_of[cycles]]++;
		slot->squares += cycles * cycles;
		if (__builtin_expect(++slot->outcomes[flags & ENTRY_PREDICTION] == STEP_SPILL_COUNT,
				     0))
			step_cache_spill(stack->cache, slot);
	}
	stack->cuts.count = cuts;
}

/* A chain that is seen only if all the `needed` entries up to its end are. */
__attribute__((always_inline)) static inline struct sighting
sighting_of(const struct stack *stack, uint64_t path, uint64_t time, size_t length, size_t needed)
{
	uint64_t cycles = time + length;
	return (struct sighting){
		.key = path + stack->event,
		.weight = stack->weights[stack->depth - needed],
		.cycles = cycles >> 32 ? 0 : (uint32_t)cycles,
		.exit = NO_INDEX,
		.event = stack->event,
		.length = (uint8_t)length,
		.continues = length != needed,
	};
}

static void sight(const struct stack *stack, struct sighting *seen, size_t last,
		  struct batch_digest *digest)
{
	/* A software sample sees where its chain goes, and not where it came from. */
	if (stack->follows_ip && stack_has_trait(stack, last, STEP_CUTS)) {
		seen->exit = stack->edges[last];
		seen->key = path_extend(hash_mix(0, seen->key), seen->exit);
	}
	if (count_if_busy(digest->busy, seen))
		return;
	seen->first = stack_keep_stretches(stack, last + 1 - seen->length, seen->length, digest);
	vec_push(&digest->sightings, *seen);
}

/* Sights a chain at every twelfth range after entry `cut`, and at the next cut. */
__attribute__((noinline)) static void cut_after(const struct stack *stack, size_t cut,
						struct batch_digest *digest)
{
	uint64_t path = 0, time = 0;
	for (size_t before = cut, at = cut + 1; at < stack->depth; at++) {
		const struct step_slot *slot = stack_slot(stack, at);
		if (slot->traits & STEP_BROKEN)
			return;
		path = path_extend(path, slot->stretch);
		time += entry_time(stack->entries[at].flags);
		if (slot->goes_on && at - before < CHAIN_MAX_RANGES)
			continue;
		struct sighting seen = sighting_of(stack, path, time, at - before, at - cut);
		sight(stack, &seen, at, digest);
		if (!slot->goes_on)
			return;
		before = at;
		path = time = 0;
	}
}

void stack_prefetch_chains(const struct stack *stack, const struct batch_digest *digest)
{
	for (size_t i = 1; i < stack->cuts.count; i++)
		__builtin_prefetch(busy_chain_for(digest->busy, stack->cuts.paths[i]));
}

void stack_cut(const struct stack *restrict stack, struct batch_digest *restrict digest)
{
	const struct stack_cuts *cuts = &stack->cuts;
	struct busy_chain *busy = digest->busy;
	size_t count = cuts->count, next = 1;
	/* Nearly always one busy chain is between two cuts. No broken or long path has its key. */
	for (; next < count && !stack->follows_ip; next++) {
		size_t length = cuts->entries[next] - cuts->entries[next - 1];
		struct sighting seen =
			sighting_of(stack, cuts->paths[next], cuts->times[next], length, length);
		if (!count_if_busy(busy, &seen))
			cut_after(stack, cuts->entries[next - 1], digest);
	}
	for (; next < count; next++)
		cut_after(stack, cuts->entries[next - 1], digest);
	if (count && stack->depth - cuts->entries[count - 1] > CHAIN_MAX_RANGES)
		cut_after(stack, cuts->entries[count - 1], digest);
}
