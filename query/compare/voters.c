/*
 * Chooses the rows whose median ratio is the scale of two runs. Only own code votes: one new call
 * of malloc changes a dozen library functions, and more garbage changes fifty of a collector's.
 */
#include "query/compare/voters.h"

#include <math.h>

#include "query/compare/row_sides.h"
#include "query/pair/source_map.h"
#include "query/stats/scaling.h"
#include "query/view/ownership.h"

struct voter {
	bool edited;
	struct amount amounts[SIDE_COUNT];
};

typedef VEC(struct voter) voter_vec;

static void add_own_samples(const struct run_pair *pair, enum side side,
			    struct ownership *ownership, struct map *index, voter_vec *voters,
			    struct arena *arena)
{
	const struct view *view = pair->views[side];
	struct source_map *map = pairing_source_map(pair->pairing);
	for (size_t i = 0; i < view->recording_count; i++) {
		const struct event_profile *recording = view->recordings[i];
		for (const struct spot *spot = recording->spots;
		     spot < recording->spots + recording->spot_count; spot++) {
			struct site site =
				site_in_own_code(ownership, site_at(view->run, spot->at));
			if (!site.module)
				continue;
			uint32_t function = source_map_locate_function(map, side, &site);
			uint32_t at = map_get_or_put(index, function, (uint32_t)voters->count);
			if (at >= voters->count)
				vec_push(voters,
					 (struct voter){.edited = source_map_function(map, function)
									  ->edited});
			struct amount *amount = &voters->items[at].amounts[side];
			if (!amount->repeats)
				amount->repeats =
					ARENA_NEW(arena, struct repeat, view->recording_count);
			((struct repeat *)amount->repeats)[i].events += (double)spot->events;
			amount->events += (double)spot->events;
			amount->samples += (double)spot->samples;
		}
	}
	/* Whether a few rows are most of a run is asked of its own code. */
	double own = 0;
	vec_for_each(voter, voters)
		own += voter->amounts[side].events;
	vec_for_each(voter, voters)
		voter->amounts[side].hits = own > 0 ? 100 * voter->amounts[side].events / own : 0;
}

/* Sums unedited functions that are too small to vote, in turn, into some that are not. */
static void pool_small_voters(const struct run_pair *pair, voter_vec *voters, struct arena *arena)
{
	struct voter *pool = NULL;
	vec_for_each(voter, voters) {
		struct amount *amounts = voter->amounts;
		if (voter->edited ||
		    fmax(amounts[SIDE_OLD].samples, amounts[SIDE_NEW].samples) >= ANCHOR_SAMPLES)
			continue;
		pool = pool ? pool : voter;
		for (enum side side = SIDE_OLD; side < SIDE_COUNT && pool != voter; side++) {
			if (amounts[side].repeats)
				amount_add(pair->views[side], arena, &pool->amounts[side],
					   &amounts[side]);
			amounts[side] = (struct amount){0};
		}
		if (fmin(pool->amounts[SIDE_OLD].samples, pool->amounts[SIDE_NEW].samples) >=
		    ANCHOR_SAMPLES)
			pool = NULL;
	}
}

static struct verdict_table own_functions(const struct run_pair *pair, struct ownership *ownership,
					  struct arena *arena)
{
	CLEANUP(map_free) struct map index = {0};
	AUTO_FREE voter_vec list = {0};
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		add_own_samples(pair, side, ownership, &index, &list, arena);
	if (ownership->everything)
		pool_small_voters(pair, &list, arena);
	const struct voter *voters = ARENA_COPY_VEC(arena, &list);
	struct verdict_input *rows = ARENA_NEW(arena, struct verdict_input, list.count);
	for (size_t i = 0; i < list.count; i++) {
		const struct amount *amounts = voters[i].amounts;
		rows[i] = (struct verdict_input){
			.before = amounts[SIDE_OLD].repeats ? &amounts[SIDE_OLD] : NULL,
			.after = amounts[SIDE_NEW].repeats ? &amounts[SIDE_NEW] : NULL,
			.edited = voters[i].edited,
		};
	}
	return run_pair_table(pair, rows, list.count, arena);
}

static struct verdict_table own_chains(const struct run_pair *pair, struct ownership *ownership,
				       struct arena *arena)
{
	struct row_sides all = row_sides_of(pair, SUBJECT_CHAINS, arena);
	struct verdict_input *rows = ARENA_NEW(arena, struct verdict_input, all.table.count);
	size_t count = 0;
	double own[SIDE_COUNT] = {0};
	for (size_t row = 0; row < all.table.count; row++) {
		enum side side = all.members[SIDE_NEW][row].count ? SIDE_NEW : SIDE_OLD;
		const struct view *view = pair->views[side];
		const struct view_chain *chain = &view->chains[all.members[side][row].indices[0]];
		if (!site_in_own_code(ownership, site_of_path(view, chain->paths, 0)).module)
			continue;
		rows[count++] = all.table.rows[row];
		for (side = SIDE_OLD; side < SIDE_COUNT; side++)
			own[side] += all.members[side][row].amount.hits;
	}
	/* The rows point to these amounts. */
	for (size_t row = 0; row < all.table.count; row++)
		for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
			all.members[side][row].amount.hits *= own[side] > 0 ? 100 / own[side] : 0;
	return run_pair_table(pair, rows, count, arena);
}

static double distance_from_one(const struct verdict_table *voters, struct arena *arena)
{
	struct scaling scaling = scaling_find(voters, SCALE_MEDIAN, arena);
	return scaling.mode == SCALE_MEDIAN ? fabs(log(scaling.factor)) : INFINITY;
}

static struct verdict_table voters_among(const struct run_pair *pair, struct ownership *ownership,
					 struct arena *arena)
{
	struct verdict_table functions = own_functions(pair, ownership, arena);
	bool has_chains = pair->views[SIDE_OLD]->chain_count && pair->views[SIDE_NEW]->chain_count;
	if (!has_chains || scaling_anchor_count(&functions) >= MANY_FUNCTIONS)
		return functions;
	/*
	 * A small program may be all in one function, so that only its chains show what stayed put.
	 * Or the functions that changed may have most of the chains. Either pulls a median from 1.
	 */
	struct verdict_table chains = own_chains(pair, ownership, arena);
	return distance_from_one(&functions, arena) < distance_from_one(&chains, arena) ? functions
											: chains;
}

struct verdict_table voters_of(const struct run_pair *pair, struct arena *arena)
{
	CLEANUP(ownership_free) struct ownership ownership = {0};
	struct verdict_table own = voters_among(pair, &ownership, arena);
	if (isfinite(distance_from_one(&own, arena)))
		return own;
	/* A program that lives in its libraries is better scaled by them than by its total. */
	ownership.everything = true;
	return voters_among(pair, &ownership, arena);
}
