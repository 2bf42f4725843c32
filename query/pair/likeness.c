/* Moves are aligned in order. Visits are compared as sets, since compilers reorder lines freely. */
#include "query/pair/likeness.h"

#include <string.h>

enum {
	/*
	 * In aligning moves: a branch that goes the other way is matched only for want of a better.
	 */
	VALUE_CROSSED = 2,
	VALUE_UNSURE = 8,
	VALUE_STRAIGHT = 12,
	VALUE_SAME_LAYOUT = 1,
	LEAST_DETOUR = 8, /* the weight that each trace must have to itself between common moves */
	LEAST_SOLID_WEIGHT = 2,
};

/* A move of each trace, at the end of the best alignment that leads to it. Item 0 is the start. */
struct common_move {
	uint32_t moves[2], previous;
	uint32_t total;
	int value;
};

/* What lies between two common moves, or before the first, or after the last. */
struct gap {
	uint32_t own[2], shared[2];
	bool forks[2], unmapped_forks[2]; /* of its own; and of those, in code without lines */
	bool entered_alike; /* both are known to leave the move before it the same way */
};

/* Set in `gap_of_move` for a common move, which ends the gap. */
static const uint32_t IS_COMMON = 1U << 31;

void comparer_free(struct comparer *comparer)
{
	vec_free(&comparer->first_with_token);
	vec_free(&comparer->next_with_token);
	vec_free(&comparer->best_before);
	vec_free(&comparer->common);
	vec_free(&comparer->gaps);
	for (size_t i = 0; i < 2; i++) {
		vec_free(&comparer->gap_of_move[i]);
		vec_free(&comparer->visit_shared[i]);
	}
}

#define vec_zero(vec, wanted)                                                                      \
	do {                                                                                       \
		(vec)->count = 0;                                                                  \
		vec_extend_to(vec, wanted);                                                        \
	} while (0)

/* Moves out to the next function. One that is split in parts, or inlined in itself, counts once. */
static void step_out(const struct place *places, struct trace_position *at)
{
	uint32_t function = places[at->place].function;
	do {
		at->place = places[at->place].outer;
		if (at->place == NO_PLACE) {
			at->place = at->caller;
			at->caller = NO_PLACE;
		}
	} while (places[at->place].function == function);
}

/* A call that only one run has, as of a wrapper or of a function that was extracted. */
static bool is_extra_call(const struct place *own, const struct place *other)
{
	return own->one_sided ||
	       (own->unmatched && !other->one_sided && own->function != other->function);
}

/* Two positions with one token agree if their callers do, as far as both are known. */
static bool callers_agree(const struct place *places, struct trace_position a,
			  struct trace_position b)
{
	bool step_a = true, step_b = true;
	while ((step_a || step_b) && (a.place != b.place || a.caller != b.caller)) {
		if (step_a)
			step_out(places, &a);
		if (step_b)
			step_out(places, &b);
		if (a.place == NO_PLACE || b.place == NO_PLACE)
			return true;
		const struct place *x = &places[a.place], *y = &places[b.place];
		const bool agree = x->token == y->token ||
				   (x->function == y->function && (x->unmatched || y->unmatched));
		step_a = agree || is_extra_call(x, y);
		step_b = agree || is_extra_call(y, x);
	}
	return step_a || step_b;
}

static int common_tokens(const struct token_set *a, const struct token_set *b)
{
	int count = 0;
	for (size_t i = 0; i < ARRAY_COUNT(a->words); i++)
		for (uint64_t bits = a->words[i] & b->words[i]; bits; bits &= bits - 1)
			count++;
	return count;
}

/* Taken or not is a matter of layout. What tells the ways of a branch apart is what lies ahead. */
static int fork_value(struct position_map *positions, const struct trace_move *a,
		      const struct trace_move *b)
{
	struct fork *x = a->fork, *y = b->fork;
	if (x->block == y->block)
		return a->taken == b->taken ? VALUE_STRAIGHT + VALUE_SAME_LAYOUT : VALUE_CROSSED;
	if (x->identical && x->identical == y->identical)
		return 0;
	fork_look_ahead(positions, x);
	fork_look_ahead(positions, y);
	int straight = common_tokens(&x->ways[a->taken], &y->ways[b->taken]) +
		       common_tokens(&x->ways[!a->taken], &y->ways[!b->taken]);
	int crossed = common_tokens(&x->ways[a->taken], &y->ways[!b->taken]) +
		      common_tokens(&x->ways[!a->taken], &y->ways[b->taken]);
	if (crossed == straight && x->condition && (x->condition ^ y->condition) <= 1)
		crossed += (x->condition == y->condition) != (a->taken == b->taken);
	if (crossed > straight)
		return VALUE_CROSSED;
	bool same_layout = a->taken == b->taken && x->block->instructions == y->block->instructions;
	return (straight > crossed ? VALUE_STRAIGHT : VALUE_UNSURE) +
	       (same_layout ? VALUE_SAME_LAYOUT : 0);
}

/* For moves at the same position; 0 if they are different ones. */
static int move_value(struct position_map *positions, const struct trace_move *a,
		      const struct trace_move *b)
{
	if (a->kind == MOVE_FORK || b->kind == MOVE_FORK)
		return a->kind == b->kind ? fork_value(positions, a, b) : 0;
	if (!a->callee || !b->callee || a->callee == b->callee)
		return VALUE_UNSURE;
	bool indirect = a->kind == MOVE_INDIRECT_CALL || b->kind == MOVE_INDIRECT_CALL;
	return indirect ? VALUE_CROSSED : 0;
}

static bool is_loop(const struct trace *trace)
{
	return trace->ends.exit_kind == EXIT_TO_ADDRESS &&
	       trace_leads_to(&trace->ends, &trace->ends);
}

static void list_token(struct comparer *comparer, uint32_t token, uint32_t index)
{
	comparer->next_with_token.items[index] = comparer->first_with_token.items[token];
	comparer->first_with_token.items[token] = index + 1;
}

/* Returns the last common move. `b` is gone through `passes` times. */
static uint32_t align_moves(struct comparer *comparer, const struct trace *a, const struct trace *b,
			    uint32_t passes)
{
	const uint32_t columns = passes * b->move_count;
	vec_extend_to(&comparer->first_with_token, (size_t)comparer->positions->token_count + 1);
	vec_zero(&comparer->common, 1);
	vec_zero(&comparer->best_before, columns + 1);
	vec_extend_to(&comparer->next_with_token, columns);
	/*
	 * Listed so that the later moves come first: none then builds on a match of the same move.
	 */
	for (uint32_t j = 0; j < columns; j++)
		list_token(comparer, b->moves[j < b->move_count ? j : j - b->move_count].at.token,
			   j);
	uint32_t *best = comparer->best_before.items;
	for (uint32_t i = 0; i < a->move_count; i++) {
		const struct trace_move *move = &a->moves[i];
		for (uint32_t next = comparer->first_with_token.items[move->at.token]; next;
		     next = comparer->next_with_token.items[next - 1]) {
			uint32_t j = next - 1, own = j < b->move_count ? j : j - b->move_count;
			if (!callers_agree(comparer->positions->places.items, move->at,
					   b->moves[own].at))
				continue;
			int value = move_value(comparer->positions, move, &b->moves[own]);
			if (!value)
				continue;
			uint32_t total = comparer->common.items[best[j]].total + (uint32_t)value;
			if (total <= comparer->common.items[best[j + 1]].total)
				continue;
			uint32_t index = (uint32_t)comparer->common.count;
			vec_push(&comparer->common,
				 (struct common_move){{i, own}, best[j], total, value});
			for (j++; j <= columns && comparer->common.items[best[j]].total < total;
			     j++)
				best[j] = index;
		}
	}
	for (uint32_t j = 0; j < b->move_count; j++)
		comparer->first_with_token.items[b->moves[j].at.token] = 0;
	return best[columns];
}

/* As align_moves(), where one of the two is a loop, which the other may enter anywhere. */
static uint32_t align_with_loop(struct comparer *comparer, const struct trace *a,
				const struct trace *b)
{
	if (is_loop(b))
		return align_moves(comparer, a, b, 2);
	uint32_t last = align_moves(comparer, b, a, 2);
	vec_for_each(common, &comparer->common) {
		uint32_t in_b = common->moves[0];
		common->moves[0] = common->moves[1];
		common->moves[1] = in_b;
	}
	return last;
}

static bool has_crossed_move(const struct comparer *comparer, uint32_t last)
{
	for (uint32_t at = last; at; at = comparer->common.items[at].previous)
		if (comparer->common.items[at].value == VALUE_CROSSED)
			return true;
	return false;
}

bool traces_part_at_branch(struct comparer *comparer, const struct trace *first,
			   const struct trace *second)
{
	return has_crossed_move(comparer, align_moves(comparer, first, second, 1));
}

static uint32_t count_common_moves(const struct comparer *comparer, uint32_t last)
{
	uint32_t count = 0;
	for (uint32_t at = last; at; at = comparer->common.items[at].previous)
		count++;
	return count;
}

/*
 * Sets `gap_of_move`: the gap before the nth common move is the nth. In a loop, what follows the
 * last one leads round to the first. Returns the share of them that are compiled alike.
 */
static double number_gaps(struct comparer *comparer, const struct trace *const traces[2],
			  uint32_t last, bool rotated)
{
	const uint32_t count = count_common_moves(comparer, last);
	uint32_t alike = 0;
	vec_zero(&comparer->gaps, (size_t)count + 1);
	for (size_t k = 0; k < 2; k++)
		vec_zero(&comparer->gap_of_move[k], (size_t)traces[k]->move_count + 1);
	for (uint32_t at = last, gap = count; at; at = comparer->common.items[at].previous) {
		const struct common_move *common = &comparer->common.items[at];
		alike += common->value & VALUE_SAME_LAYOUT;
		comparer->gaps.items[rotated ? gap % count : gap].entered_alike =
			common->value >= VALUE_STRAIGHT || !traces[0]->moves[common->moves[0]].fork;
		gap--;
		for (size_t k = 0; k < 2; k++)
			comparer->gap_of_move[k].items[common->moves[k]] = IS_COMMON | gap;
	}
	for (size_t k = 0; k < 2; k++) {
		uint32_t *gaps = comparer->gap_of_move[k].items, gap = count;
		for (uint32_t i = 0; rotated && gap == count; i++)
			gap = gaps[i] & IS_COMMON ? gaps[i] & ~IS_COMMON : gap;
		for (uint32_t i = traces[k]->move_count + 1; i--;) {
			gaps[i] = gaps[i] & IS_COMMON ? gaps[i] : gap;
			gap = gaps[i] & ~IS_COMMON;
		}
	}
	return count ? (double)alike / count : 0;
}

static void flag_shared_visits(struct comparer *comparer, const struct trace *a,
			       const struct trace *b)
{
	vec_zero(&comparer->visit_shared[0], a->visit_count);
	vec_zero(&comparer->visit_shared[1], b->visit_count);
	vec_extend_to(&comparer->next_with_token, b->visit_count);
	for (uint32_t j = 0; j < b->visit_count; j++)
		list_token(comparer, b->visits[j].at.token, j);
	bool *in_a = comparer->visit_shared[0].items, *in_b = comparer->visit_shared[1].items;
	for (uint32_t i = 0; i < a->visit_count; i++)
		for (uint32_t next = comparer->first_with_token.items[a->visits[i].at.token]; next;
		     next = comparer->next_with_token.items[next - 1])
			if (!(in_a[i] && in_b[next - 1]) &&
			    callers_agree(comparer->positions->places.items, a->visits[i].at,
					  b->visits[next - 1].at))
				in_a[i] = in_b[next - 1] = true;
	for (uint32_t j = 0; j < b->visit_count; j++)
		comparer->first_with_token.items[b->visits[j].at.token] = 0;
}

/*
 * Whether the other trace passes the line of a move, as when it has a conditional move for a
 * branch, or has inlined a call. `*visit` keeps the place among the visits from one move to the
 * next.
 */
static bool line_is_shared(const struct comparer *comparer, const struct trace *trace, size_t k,
			   uint32_t move, uint32_t *visit)
{
	for (; *visit < trace->visit_count && trace->visits[*visit].moves_before <= move; ++*visit)
		if (trace->visits[*visit].moves_before == move &&
		    comparer->visit_shared[k].items[*visit] &&
		    trace->visits[*visit].at.token == trace->moves[move].at.token)
			return true;
	return false;
}

/* Adds one trace's weights to the gaps, and returns the weight that it shares. */
static uint32_t weigh(struct comparer *comparer, const struct trace *trace, size_t k)
{
	const uint32_t *gap_of_move = comparer->gap_of_move[k].items;
	uint32_t shared = 0, visit_index = 0;
	for (uint32_t i = 0; i < trace->move_count; i++) {
		const struct trace_move *move = &trace->moves[i];
		if (gap_of_move[i] & IS_COMMON) {
			shared += move->weight;
			continue;
		}
		struct gap *gap = &comparer->gaps.items[gap_of_move[i]];
		gap->forks[k] = gap->forks[k] || move->fork;
		gap->unmapped_forks[k] =
			gap->unmapped_forks[k] || (move->fork && move->fork->condition);
		if (line_is_shared(comparer, trace, k, i, &visit_index))
			shared += move->weight / 2;
		else if (move->weight >= LEAST_SOLID_WEIGHT)
			gap->own[k] += move->weight;
	}
	for (uint32_t i = 0; i < trace->visit_count; i++) {
		const struct trace_visit *visit = &trace->visits[i];
		uint32_t next = gap_of_move[visit->moves_before];
		struct gap *into = &comparer->gaps.items[next & ~IS_COMMON];
		if (!comparer->visit_shared[k].items[i]) {
			into->own[k] += visit->weight >= LEAST_SOLID_WEIGHT ? visit->weight : 0;
			continue;
		}
		shared += visit->weight;
		/* The line of the common move itself says nothing of the way there. */
		if (!(next & IS_COMMON) ||
		    trace->moves[visit->moves_before].at.token != visit->at.token)
			into->shared[k] += visit->weight;
	}
	return shared;
}

/*
 * Lines alone stray a little with scheduling, but hardly before the first move or after the last.
 */
static bool has_detour(const struct comparer *comparer, bool rotated)
{
	const struct gap *gaps = comparer->gaps.items;
	for (size_t i = 0; i < comparer->gaps.count; i++) {
		if (gaps[i].unmapped_forks[0] && gaps[i].unmapped_forks[1])
			return true;
		if (gaps[i].entered_alike && !gaps[i].forks[0] && !gaps[i].forks[1])
			continue;
		uint32_t own = MIN(gaps[i].own[0], gaps[i].own[1]);
		bool at_end = !rotated && (i == 0 || i + 1 == comparer->gaps.count);
		if (own > MIN(gaps[i].shared[0], gaps[i].shared[1]) &&
		    (at_end || own >= LEAST_DETOUR))
			return true;
	}
	return false;
}

/* A trace that ends among the terms of a condition may yet reach the arm by the next one. */
static bool leaves_line(const struct trace *trace, const struct trace_move *move)
{
	uint32_t index = (uint32_t)(move - trace->moves);
	for (uint32_t i = trace->visit_count; i-- && trace->visits[i].moves_before > index;)
		if (trace->visits[i].at.token != move->at.token)
			return true;
	return false;
}

static bool avoids(struct comparer *comparer, const struct trace *trace, struct trace_position at)
{
	for (const struct trace_move *move = trace->moves; move < trace->moves + trace->move_count;
	     move++) {
		if (!move->fork)
			continue;
		fork_look_ahead(comparer->positions, move->fork);
		const struct place *places = comparer->positions->places.items;
		uint32_t place = move->fork->first_places[!move->taken];
		if (places[place].token == at.token &&
		    callers_agree(places, at,
				  (struct trace_position){at.token, place, move->at.caller}) &&
		    leaves_line(trace, move))
			return true;
	}
	return false;
}

/*
 * Whether trace `k` enters an arm that the other passes by. One line of an arm may have been
 * hoisted out of it, so it takes two in a row, unless the trace starts there.
 */
static bool enters_other_arm(struct comparer *comparer, const struct trace *const traces[2],
			     size_t k)
{
	const struct trace_visit *visits = traces[k]->visits;
	const bool *shared = comparer->visit_shared[k].items;
	for (uint32_t i = 0; i < traces[k]->visit_count; i++) {
		bool opens_arm = i == 0 || (visits[i].moves_before != visits[i - 1].moves_before &&
					    i + 1 < traces[k]->visit_count && !shared[i + 1]);
		if (opens_arm && !shared[i] && avoids(comparer, traces[!k], visits[i].at))
			return true;
	}
	return false;
}

static struct likeness compare_whole(struct comparer *comparer, const struct trace *first,
				     const struct trace *second)
{
	const struct trace *const traces[] = {first, second};
	struct likeness likeness = {.conflict = true, .total = {first->weight, second->weight}};
	if (first->opaque != second->opaque || !first->weight || !second->weight)
		return likeness;
	uint32_t last = align_moves(comparer, first, second, 1);
	if (has_crossed_move(comparer, last))
		return likeness;
	uint32_t count = count_common_moves(comparer, last);
	bool rotated = false;
	if ((is_loop(first) || is_loop(second)) && count &&
	    count < MIN(first->move_count, second->move_count)) {
		last = align_with_loop(comparer, first, second);
		if (has_crossed_move(comparer, last))
			return likeness;
		rotated = count_common_moves(comparer, last) > count;
	}
	likeness.layout = number_gaps(comparer, traces, last, rotated);
	flag_shared_visits(comparer, first, second);
	for (size_t k = 0; k < 2; k++)
		likeness.shared[k] = weigh(comparer, traces[k], k);
	likeness.conflict = has_detour(comparer, rotated) ||
			    enters_other_arm(comparer, traces, 0) ||
			    enters_other_arm(comparer, traces, 1);
	if (!likeness.conflict)
		likeness.score = (double)(likeness.shared[0] + likeness.shared[1]) /
				 (first->weight + second->weight);
	return likeness;
}

static struct trace before_variant(const struct trace *trace)
{
	struct trace head = *trace;
	head.move_count = trace->variant.move_count;
	head.visit_count = trace->variant.visit_count;
	head.weight = trace->variant.weight;
	return head;
}

struct likeness compare_traces(struct comparer *comparer, const struct trace *first,
			       const struct trace *second)
{
	if (!first->variant.family || first->variant.family != second->variant.family ||
	    first->variant.callee == second->variant.callee)
		return compare_whole(comparer, first, second);
	/* The paths through two variants cannot be compared; those that lead to them can. */
	const struct trace a = before_variant(first), b = before_variant(second);
	struct likeness likeness = compare_whole(comparer, &a, &b);
	vec_extend_to(&comparer->visit_shared[0], first->visit_count);
	vec_extend_to(&comparer->visit_shared[1], second->visit_count);
	return likeness;
}
