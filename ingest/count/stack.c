/* Counts a stack's entries, and cuts it into chains. Ingest spends most of its time here. */
#include "ingest/count/stack.h"

/* The histogram's bucket by cycles. The last place stands for all that are more. */
static const uint8_t bucket_of[] = {
	[0] = CYCLE_BUCKETS, [1] = 0,		[2] = 1,	   [3 ... 4] = 2,
	[5 ... 8] = 3,	     [9 ... 16] = 4,	[17 ... 32] = 5,   [33 ... 64] = 6,
	[65 ... 128] = 7,    [129 ... 256] = 8, [257 ... 512] = 9, [513 ... 1024] = 10,
	[1025] = 11,
};
_Static_assert(CYCLE_BUCKETS == 12, "the table has all the buckets");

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
	struct stop *stop = stack->stops;
	uint64_t path = 0, time = 0;
	for (size_t i = 0, depth = stack->depth; i < depth; i++) {
		struct step_slot *slot = &slots[entries[i].step];
		uint32_t flags = entries[i].flags;
		uint64_t cycles = entry_cycles(flags), goes_on = (uint64_t)slot->goes_on;
		stack->edges[i] = slot->edge;
		path = path_extend(path, slot->stretch);
		stop->path = path;
		stop->time = time += entry_time(flags);
		stop->at = (uint32_t)i;
		stop->traits = slot->traits;
		stop = (struct stop *)((char *)stop + (sizeof *stop & ~goes_on));
		path &= goes_on;
		time &= goes_on;

		slot->cycles += cycles;
		slot->histogram[bucket_of[MIN(cycles, sizeof bucket_of - 1)]]++;
		slot->squares += cycles * cycles;
		if (__builtin_expect(++slot->outcomes[flags & ENTRY_PREDICTION] == STEP_SPILL_COUNT,
				     0))
			step_cache_spill(stack->cache, slot);
	}
	*stop = (struct stop){.at = (uint32_t)stack->depth, .traits = STEP_BROKEN};
	stack->stop_count = (size_t)(stop - stack->stops);
}

/* The chain of the entries after `before` up to `end`, which is seen only if `cut` is too. */
__attribute__((always_inline)) static inline struct sighting
sighting_of(const struct stack *stack, size_t cut, size_t before, const struct stop *end)
{
	size_t length = end->at - before;
	uint64_t cycles = end->time + length;
	return (struct sighting){
		.key = end->path + stack->event,
		.weight = stack->weights[stack->depth - (end->at - cut)],
		.cycles = cycles >> 32 ? 0 : (uint32_t)cycles,
		.exit = NO_INDEX,
		.event = stack->event,
		.length = (uint8_t)length,
		.continues = before != cut,
	};
}

static void sight(const struct stack *stack, size_t cut, size_t before, const struct stop *end,
		  struct batch_digest *digest)
{
	struct sighting seen = sighting_of(stack, cut, before, end);
	/* A software sample sees where its chain goes, and not where it came from. */
	if (stack->follows_ip && stack_has_trait(stack, end->at, STEP_CUTS)) {
		seen.exit = stack->edges[end->at];
		seen.key = path_extend(hash_mix(0, seen.key), seen.exit);
	}
	if (count_if_busy(digest->busy, &seen))
		return;
	seen.first = stack_keep_stretches(stack, before + 1, seen.length, digest);
	vec_push(&digest->sightings, seen);
}

/* Cuts the path after entry `cut` at every twelfth range, and at `last` if that cuts. */
static void cut_long_path(const struct stack *stack, size_t cut, size_t last,
			  struct batch_digest *digest)
{
	struct stop end = {0};
	for (size_t before = cut, at = cut + 1; at <= last; at++) {
		end.path = path_extend(end.path, stack_slot(stack, at)->stretch);
		end.time += entry_time(stack->entries[at].flags);
		end.at = (uint32_t)at;
		if (at - before == CHAIN_MAX_RANGES || stack_has_trait(stack, at, STEP_CUTS)) {
			sight(stack, cut, before, &end, digest);
			before = at;
			end = (struct stop){0};
		}
	}
}

/* Sights the chains between two stops in a row. */
__attribute__((noinline)) static void cut_between(const struct stack *stack, const struct stop *cut,
						  const struct stop *stop,
						  struct batch_digest *digest)
{
	bool is_whole = !(stop->traits & STEP_BROKEN);
	if (!(cut->traits & STEP_CUTS))
		return;
	if (stop->at - cut->at > CHAIN_MAX_RANGES)
		cut_long_path(stack, cut->at, is_whole ? stop->at : stop->at - 1, digest);
	else if (is_whole)
		sight(stack, cut->at, cut->at, stop, digest);
}

void stack_prefetch_chains(const struct stack *stack, const struct batch_digest *digest)
{
	for (size_t i = 1; i < stack->stop_count; i++)
		__builtin_prefetch(busy_chain_for(digest->busy, stack->stops[i].path));
}

void stack_cut(const struct stack *restrict stack, struct batch_digest *restrict digest)
{
	struct busy_chain *busy = digest->busy;
	const struct stop *cut = stack->stops;
	for (const struct stop *end = cut + stack->stop_count; cut < end; cut++) {
		/* Nearly always there is one chain, and a busy one. */
		if (cut->traits & STEP_CUTS && !(cut[1].traits & STEP_BROKEN) &&
		    cut[1].at - cut->at <= CHAIN_MAX_RANGES && !stack->follows_ip) {
			struct sighting seen = sighting_of(stack, cut->at, cut->at, cut + 1);
			if (count_if_busy(busy, &seen))
				continue;
		}
		cut_between(stack, cut, cut + 1, digest);
	}
}
