/* Tells growth from cost that only moved, between functions or between the paths through them. */
#include "query/check/growth.h"

#include <math.h>

#include "base/hash.h"
#include "base/text.h"

/* A function's change counts in a chain's favour, or against it, if it is this unlikely. */
#define CLEAR_P 0.01

/* What the code of one source function cost within one row. */
struct portion {
	uint32_t row;
	uint64_t name;
	double cost[SIDE_COUNT];
};

typedef VEC(struct portion) portion_vec;

static uint64_t stem_hash(const char *symbol)
{
	return hash_bytes(symbol, symbol_stem_length(symbol));
}

static void list_portions(const struct ledger *ledger, portion_vec *portions)
{
	CLEANUP(map_free) struct map index = {0};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct view *view = ledger->views[side];
		for (size_t i = 0; i < view->spot_count; i++) {
			const struct view_spot *spot = &view->spots[i];
			const struct frame *frame =
				function_site_at(spot->function, spot->spot.at.address);
			if (!frame || !frame->name)
				continue;
			struct portion portion = {ledger->functions.pairs->row_of[side][spot->row],
						  hash_text(frame->name),
						  {0}};
			uint32_t at = map_get_or_put(&index, hash_mix(portion.name, portion.row),
						     (uint32_t)portions->count);
			if (at >= portions->count)
				vec_push(portions, portion);
			portions->items[at].cost[side] +=
				ledger->weights[side] * (double)spot->spot.events;
		}
	}
}

static int compare_portions(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;
	return a->name != b->name ? COMPARE(a->name, b->name) : COMPARE(a->row, b->row);
}

/* A source function that is new to a row brings with it what it lost elsewhere. */
static void follow_inlined_code(struct ledger *ledger)
{
	AUTO_FREE portion_vec portions = {0};
	list_portions(ledger, &portions);
	vec_sort(&portions, compare_portions);
	const struct portion *all = portions.items;
	for (size_t start = 0, end = 0; start < portions.count; start = end) {
		double lost = 0, arrived = 0;
		for (; end < portions.count && all[end].name == all[start].name; end++) {
			lost += fmax(all[end].cost[SIDE_OLD] - all[end].cost[SIDE_NEW], 0);
			arrived += all[end].cost[SIDE_OLD] == 0 ? all[end].cost[SIDE_NEW] : 0;
		}
		for (size_t i = start; i < end && arrived > 0; i++)
			if (all[i].cost[SIDE_OLD] == 0)
				ledger->moved_in[all[i].row] +=
					all[i].cost[SIDE_NEW] * fmin(lost / arrived, 1);
	}
}

/* The hottest function of a row's side, if it is known by its code but not by its lines. */
static const struct function *bare_function(const struct ledger *ledger, enum side side, size_t row)
{
	const struct members *members = &ledger->functions.members[side][row];
	if (!members->count)
		return NULL;
	const struct function *function =
		ledger->views[side]->functions[members->indices[0]].function;
	return function && function->symbol && function->block_count && !function->row_count
		       ? function
		       : NULL;
}

static bool calls(const struct function *caller, const struct function *callee)
{
	uint64_t name = stem_hash(callee->symbol);
	for (size_t i = 0; i < caller->block_count; i++)
		if (caller->blocks[i].callee && stem_hash(caller->blocks[i].callee) == name)
			return true;
	return false;
}

/* Whether `caller` calls `callee` on that side alone. */
static bool calls_only_on(const struct ledger *ledger, enum side side, size_t caller, size_t callee)
{
	const struct function *with = bare_function(ledger, side, caller);
	const struct function *without = bare_function(ledger, !side, caller);
	const struct function *target = bare_function(ledger, side, callee);
	return with && without && target && calls(with, target) && !calls(without, target);
}

/* Without lines, inlining shows as a call that vanished, and its end as one that appeared. */
static void follow_calls(struct ledger *ledger)
{
	const struct verdict *verdicts = ledger->functions.table.verdicts;
	size_t count = ledger->functions.pairs->count;
	for (size_t gainer = 0; gainer < count; gainer++) {
		if (verdicts[gainer].kind == VERDICT_TOO_FEW || verdicts[gainer].growth <= 0)
			continue;
		for (size_t loser = 0; loser < count; loser++)
			if (verdicts[loser].growth < 0 &&
			    (calls_only_on(ledger, SIDE_OLD, gainer, loser) ||
			     calls_only_on(ledger, SIDE_NEW, loser, gainer)))
				ledger->moved_in[gainer] -= verdicts[loser].growth;
	}
}

void ledger_balance(struct ledger *ledger, struct arena *arena)
{
	const struct view *old = ledger->views[SIDE_OLD], *new = ledger->views[SIDE_NEW];
	ledger->weights[SIDE_OLD] = 100 / fmax((double)old->events, 1);
	ledger->weights[SIDE_NEW] = ledger->weights[SIDE_OLD] *
				    ledger->functions.table.scaling->factor *
				    (double)old->recording_count / (double)new->recording_count;
	ledger->moved_in = ARENA_NEW(arena, double, ledger->functions.pairs->count);
	follow_inlined_code(ledger);
	follow_calls(ledger);
}

/*
 * Whether `growth`, out of the verdict's, is beyond the noise of that, and reaches the threshold.
 */
static bool still_counts(const struct verdict *verdict, double growth, double threshold)
{
	return growth > 0 &&
	       growth >= fmax(threshold, fmin(3 * verdict->error, verdict->growth / 2));
}

enum excuse excuse_function(const struct ledger *ledger, size_t row, double threshold)
{
	const struct verdict *verdict = &ledger->functions.table.verdicts[row];
	bool counts = still_counts(verdict, verdict->growth - ledger->moved_in[row], threshold);
	return counts ? EXCUSE_NONE : EXCUSE_INLINING;
}

static int compare_spot(const void *spot, const void *at)
{
	return location_compare(&((const struct view_spot *)spot)->spot.at, at);
}

size_t spots_from(const struct view *view, struct location at)
{
	return lower_bound(view->spots, view->spot_count, sizeof *view->spots, &at, compare_spot);
}

uint32_t ledger_row_of_block(const struct ledger *ledger, enum side side, uint32_t block)
{
	const struct view *view = ledger->views[side];
	const struct view_block *range = &view->blocks[block];
	size_t after = spots_from(view, range->range.start);
	for (size_t i = after ? after - 1 : 0; i <= after && i < view->spot_count; i++)
		if (view->spots[i].module == range->module &&
		    view->spots[i].function == range->function)
			return ledger->functions.pairs->row_of[side][view->spots[i].row];
	return NO_INDEX;
}

/* Marks the function rows that a chain row runs through, or tells whether one of them is marked. */
static bool visit_functions(const struct ledger *ledger, size_t row, bool mark, bool *marked)
{
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const struct members *members = &ledger->chains.members[side][row];
		for (size_t i = 0; i < members->count; i++) {
			const struct view_path *path =
				ledger->views[side]->chains[members->indices[i]].paths;
			for (size_t j = 0; j < path->block_count; j++) {
				uint32_t function =
					ledger_row_of_block(ledger, side, path->blocks[j]);
				if (function != NO_INDEX && mark)
					marked[function] = true;
				else if (function != NO_INDEX && marked[function])
					return true;
			}
		}
	}
	return false;
}

/* The clear changes of the marked functions, summed. */
static double functions_growth(const struct ledger *ledger, const bool *marked)
{
	double sum = 0;
	for (size_t i = 0; i < ledger->functions.pairs->count; i++) {
		const struct verdict *verdict = &ledger->functions.table.verdicts[i];
		if (marked[i] && verdict->p <= CLEAR_P)
			sum += verdict->growth -
			       (verdict->growth > 0 ? fmin(ledger->moved_in[i], verdict->growth)
						    : 0);
	}
	return sum;
}

/* Whether another path may have taken over what this row lost. A speed-up frees no executions. */
static bool may_have_yielded(enum pair_status status, const struct verdict *verdict)
{
	if (status == PAIR_OLD_ONLY)
		return true;
	return verdict->events_differ && verdict->growth < 0 &&
	       (status != PAIR_SAME || verdict->kind != VERDICT_FASTER);
}

/* What the paths through the marked functions have lost. Rare ones come and go, and are netted. */
static double paths_loss(const struct ledger *ledger, bool *marked)
{
	const struct verdict *verdicts = ledger->chains.table.verdicts;
	double common = 0, rare = 0;
	for (size_t i = 0; i < ledger->chains.pairs->count; i++) {
		enum pair_status status = ledger->chains.pairs->rows[i].status;
		bool is_rare = status > PAIR_CHANGED && verdicts[i].kind == VERDICT_TOO_FEW;
		if ((is_rare || may_have_yielded(status, &verdicts[i])) &&
		    visit_functions(ledger, i, false, marked))
			*(is_rare ? &rare : &common) -= verdicts[i].growth;
	}
	return common + fmax(rare, 0);
}

enum excuse excuse_chain(const struct ledger *ledger, size_t row, double threshold)
{
	const struct verdict *verdict = &ledger->chains.table.verdicts[row];
	bool same = ledger->chains.pairs->rows[row].status == PAIR_SAME;
	if (same && verdict->kind == VERDICT_SLOWER)
		return EXCUSE_NONE;
	AUTO_FREE bool *marked = xcalloc(ledger->functions.pairs->count, sizeof *marked);
	visit_functions(ledger, row, true, marked);
	double functions = functions_growth(ledger, marked);
	/* The very same path did grow. Only as the cheap way round a costly one is that no harm. */
	if ((functions > 0 && functions >= threshold) || (same && functions >= 0))
		return EXCUSE_NONE;
	double net = verdict->growth - paths_loss(ledger, marked);
	return still_counts(verdict, net, threshold) ? EXCUSE_NONE : EXCUSE_REPLACES;
}
