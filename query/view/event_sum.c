/* Adds up what one event counted on each kind of core of a hybrid processor. */
#include "query/view/event.h"

#include "model/invariants.h"

typedef VEC(const struct event_profile *) part_vec;

static void add_counters(struct event_profile *sum, const struct event_profile *part)
{
	sum->samples += part->samples;
	sum->events += part->events;
	sum->branches += part->branches;
	sum->unchained += part->unchained;
	if (sum->stack_mode == STACKS_NONE || part->stack_mode == STACKS_ALL)
		sum->stack_mode = part->stack_mode;
	sum->stack_depth = MAX(sum->stack_depth, part->stack_depth);
	for (size_t i = 0; i < DROP_REASON_COUNT; i++)
		sum->dropped[i] += part->dropped[i];
	branch_totals_add(&sum->taken, &part->taken);
}

static void add_spot(struct spot *into, const struct spot *more)
{
	into->samples += more->samples;
	into->events += more->events;
	into->unchained += more->unchained;
}

static void add_taken_branch(struct taken_branch *into, const struct taken_branch *more)
{
	into->count += more->count;
	into->mispredicted += more->mispredicted;
}

/* Sets a sorted table of `sum` to the rows of all parts, with equal ones added up. */
#define SUM_TABLE(sum, parts, arena, table, table_count, order, add)                               \
	do {                                                                                       \
		VEC(__typeof__((void)0, *(sum)->table)) rows = {0};                                \
		vec_for_each(part, parts)                                                          \
			for (size_t i = 0; (*part)->table && i < (*part)->table_count; i++)        \
				vec_push(&rows, (*part)->table[i]);                                \
		vec_sort(&rows, order);                                                            \
		size_t kept = 0;                                                                   \
		vec_for_each(row, &rows)                                                           \
			if (kept && order(&rows.items[kept - 1], row) == 0)                        \
				add(&rows.items[kept - 1], row);                                   \
			else                                                                       \
				rows.items[kept++] = *row;                                         \
		(sum)->table = arena_own(arena, rows.items);                                       \
		(sum)->table_count = kept;                                                         \
	} while (0)

static void sum_chains(struct event_profile *sum, const part_vec *parts, struct arena *arena)
{
	VEC(struct chain) chains = {0};
	vec_for_each(each, parts) {
		const struct event_profile *part = *each;
		for (size_t i = 0; part->chains && i < part->chain_count; i++) {
			struct chain chain = part->chains[i];
			uint32_t *ranges = ARENA_NEW(arena, uint32_t, chain.range_count);
			for (size_t step = 0; step < chain.range_count; step++)
				ranges[step] = (uint32_t)lower_bound(
					sum->ranges, sum->range_count, sizeof *sum->ranges,
					&part->ranges[chain.ranges[step]], range_order);
			chain.ranges = ranges;
			vec_push(&chains, chain);
		}
	}
	vec_sort(&chains, chain_order);
	sum->chains = arena_own(arena, chains.items);
	sum->chain_count = chains.count;
}

/* Sets a forest of `sum` to the trees of all parts, side by side. Its readers unite them. */
#define JOIN_FORESTS(sum, parts, arena, table, table_count)                                        \
	do {                                                                                       \
		VEC(__typeof__((void)0, *(sum)->table)) nodes = {0};                               \
		vec_for_each(part, parts) {                                                        \
			uint32_t first = (uint32_t)nodes.count;                                    \
			for (size_t i = 0; (*part)->table && i < (*part)->table_count; i++) {      \
				vec_push(&nodes, (*part)->table[i]);                               \
				if (nodes.items[first + i].parent != NO_INDEX)                     \
					nodes.items[first + i].parent += first;                    \
			}                                                                          \
		}                                                                                  \
		(sum)->table = arena_own(arena, nodes.items);                                      \
		(sum)->table_count = nodes.count;                                                  \
	} while (0)

static void sum_tables(struct event_profile *sum, const part_vec *parts, struct arena *arena)
{
	SUM_TABLE(sum, parts, arena, spots, spot_count, spot_order, add_spot);
	SUM_TABLE(sum, parts, arena, ranges, range_count, range_order, range_add);
	SUM_TABLE(sum, parts, arena, taken_branches, taken_branch_count, taken_branch_order,
		  add_taken_branch);
	sum_chains(sum, parts, arena);
	JOIN_FORESTS(sum, parts, arena, history, history_count);

	/* Call stacks must hold all of the events, or there are none. */
	bool all_have_stacks = true;
	vec_for_each(part, parts) {
		all_have_stacks &= (*part)->call_stack_count > 0;
		sum->callers = part == parts->items ? (*part)->callers
						    : MIN(sum->callers, (*part)->callers);
	}
	if (all_have_stacks)
		JOIN_FORESTS(sum, parts, arena, call_stacks, call_stack_count);
}

const struct event_profile *event_sum(const struct profile *profile, const char *name,
				      struct arena *arena)
{
	size_t found = event_find(profile, name);
	if (found == profile->event_count)
		return NULL;
	const struct event_profile *first = &profile->events[found];
	const char *sum_name = event_name_for(first, name);
	if (sum_name == first->name)
		return first;

	AUTO_FREE part_vec parts = {0};
	for (size_t i = 0; (i = event_next_selected(profile, name, i)) < profile->event_count; i++)
		vec_push(&parts, &profile->events[i]);
	struct event_profile sum = {.period = first->period, .frequency = first->frequency};
	if (parts.count > 1) {
		vec_for_each(part, &parts)
			add_counters(&sum, *part);
		sum_tables(&sum, &parts, arena);
	} else {
		sum = *first;
	}
	sum.name = sum_name;
	sum.whole_name = NULL;
	return arena_copy(arena, &sum, 1, sizeof sum);
}
