/* Chooses the rows whose median ratio is the scale of two runs. */
#include "query/compare/voters.h"

#include "query/compare/row_sides.h"
#include "query/stats/scaling.h"

struct verdict_table voters_of(const struct run_pair *pair, struct arena *arena)
{
	struct verdict_table functions = row_sides_of(pair, SUBJECT_FUNCTIONS, arena).table;
	bool has_chains = pair->views[SIDE_OLD]->chain_count && pair->views[SIDE_NEW]->chain_count;
	if (!has_chains || scaling_anchor_count(&functions) >= MANY_FUNCTIONS)
		return functions;
	/* A small program may be all in one function, so only its chains show what stayed put. */
	return row_sides_of(pair, SUBJECT_CHAINS, arena).table;
}
