/* Places a sample's IP in its stack, and traces the history that led to it. */
#include "ingest/count/stack_place.h"

enum {
	MOST_SKID = 8, /* the newest ranges in which an IP is looked for */
	LONGEST_FOLDED_LOOP = 16,
	MOST_CONTEXT = CHAIN_MAX_RANGES - 1,
};

static const struct step_facts *facts_of(const struct stack *stack, size_t entry)
{
	return &stack->cache->facts[stack->entries[entry].step];
}

/* The entry that ends the newest range around `ip`, among the last `most`; 0 if there is none. */
static size_t newest_range_with(const struct stack *stack, uint64_t ip, size_t most)
{
	for (size_t i = stack->depth; i-- > 1 && most--;)
		if (stack_slot(stack, i)->stretch != NO_INDEX && facts_of(stack, i)->start <= ip &&
		    ip <= facts_of(stack, i)->from)
			return i;
	return 0;
}

/* The ranges of the running chain, up to entry `last`, whose target starts the IP's range. */
static void place_after(const struct stack *stack, size_t last, struct placement *placement)
{
	size_t stop = last;
	while (!stack_has_trait(stack, stop, STEP_CUTS | STEP_BROKEN))
		stop--;
	size_t since = last - stop;
	placement->anchored = stack_has_trait(stack, stop, STEP_CUTS);
	size_t length = placement->anchored ? since % CHAIN_MAX_RANGES : MIN(since, MOST_CONTEXT);
	placement->first = (uint32_t)(last + 1 - length);
	placement->length = (uint8_t)length;
}

/* The ranges that follow the IP's, which the oldest entry ends, up to the next cut. */
static void place_before(const struct stack *stack, struct placement *placement)
{
	size_t last = 0;
	while (!stack_has_trait(stack, last, STEP_CUTS) && last < MOST_CONTEXT &&
	       last + 1 < stack->depth && !stack_has_trait(stack, last + 1, STEP_BROKEN))
		last++;
	placement->anchored = stack_has_trait(stack, last, STEP_CUTS);
	placement->exit = placement->anchored ? stack->edges[last] : NO_INDEX;
	placement->first = 1;
	placement->length = (uint8_t)last;
}

/* Returns how many of the stack's entries came before the IP. */
static size_t place_ip(const struct stack *stack, uint64_t ip, bool straight,
		       struct placement *placement)
{
	if (stack->follows_ip) {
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
	placement->placed = !stack_has_trait(stack, before - 1, STEP_INTERRUPTS);
	if (!placement->placed)
		return before;
	if (!straight)
		placement->stretch = stack_slot(stack, before)->stretch;
	place_after(stack, before - 1, placement);
	return before;
}

_Static_assert(LONGEST_FOLDED_LOOP % 4 == 0, "edges are compared in fours");
typedef uint32_t four_edges __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint64_t two_words __attribute__((vector_size(16)));

/* Whether the edge at `last` is among those before it. Mostly not, so all are asked at once. */
static bool recurs(const uint32_t *last)
{
	two_words equal = {0};
#pragma GCC unroll 4
	for (size_t back = 4; back <= LONGEST_FOLDED_LOOP; back += 4)
		equal |= (two_words)(*(const four_edges *)(last - back) == *last);
	return equal[0] | equal[1];
}

/*
 * For the loop that the entry before `end` closes: how many entries one pass has, with the number
 * of equal passes in a row in `*passes`. That is 1 where the loop is not seen to repeat.
 */
static size_t loop_length(const struct stack *stack, size_t end, size_t *passes)
{
	const uint32_t *last = &stack->edges[end - 1];
	size_t length = 1, repeated = 0, longest = MIN(end / 2, LONGEST_FOLDED_LOOP);
	*passes = 1;
	if (end > LONGEST_FOLDED_LOOP && !recurs(last))
		return 1;
	while (length <= longest && *(last - length) != *last)
		length++;
	if (length > longest)
		return 1;
	while (repeated + length < end && *(last - repeated) == *(last - repeated - length))
		repeated++;
	*passes = 1 + (uint32_t)repeated / (uint32_t)length;
	return length;
}

/* Notes the branches before entry `end`, newest first, with each loop's repeats left out. */
static void trace_history(const struct stack *stack, size_t end, struct sample_digest *digest)
{
	size_t depth = 0, pass_end = 0, resume = 0;
	uint64_t key = digest->history_key;
	struct history_sample *history = &digest->history;
	while (depth < HISTORY_DEPTH && end) {
		size_t passes = 1, length = 0;
		if (!pass_end && stack_has_trait(stack, end - 1, STEP_LOOPS))
			length = loop_length(stack, end, &passes);
		if (passes > 1) {
			pass_end = end - length;
			resume = end - passes * length;
		}
		uint32_t edge = stack->edges[--end];
		history->edges[depth] = edge;
		history->flags[depth] = stack->entries[end].flags;
		history->iterations[depth++] = (uint32_t)passes;
		key = path_extend(key, edge);
		/* What came before a gap in the stack did not lead here. */
		if (stack_slot(stack, end)->stretch == NO_INDEX)
			break;
		if (pass_end && end == pass_end) {
			end = resume;
			pass_end = 0;
		}
	}
	digest->history_key = key;
	history->depth = (uint32_t)depth;
	/* To zero all of it first would take a string instruction, which is slow to start. */
	for (size_t i = depth; i < HISTORY_DEPTH; i++)
		history->edges[i] = history->flags[i] = history->iterations[i] = 0;
}

void stack_place(const struct stack *stack, const struct sample *sample,
		 const struct step_slot *probe, struct batch_digest *digest)
{
	vec_reserve(&digest->samples, 1);
	struct sample_digest *ret = &digest->samples.items[digest->samples.count++];
	struct placement *placement = &ret->placement;
	*placement = (struct placement){.events = sample->period,
					.probe = probe->edge,
					.stretch = NO_INDEX,
					.exit = NO_INDEX};
	size_t before = place_ip(stack, sample->ip, probe->traits & STEP_STRAIGHT, placement);
	uint64_t key = hash_mix(0, placement->probe);
	ret->event = stack->event;
	ret->history_key = key;
	trace_history(stack, before, ret);

	key = hash_mix(key, (uint64_t)placement->stretch << 32 | placement->exit);
	placement->first = stack_keep_stretches(stack, placement->first, placement->length, digest);
	for (size_t i = 0; i < placement->length; i++)
		key = path_extend(key, digest->stretches.items[placement->first + i]);
	ret->placement_key = hash_mix(key, (uint64_t)placement->placed + placement->anchored);
}
