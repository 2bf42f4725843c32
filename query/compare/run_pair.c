/* Two runs, paired and on one scale. */
#include "query/compare/run_pair.h"

#include <assert.h>

#include "query/compare/voters.h"
#include "query/stats/scaling.h"

struct verdict_table run_pair_table(const struct run_pair *pair, const struct verdict_input *rows,
				    size_t count, struct arena *arena)
{
	return (struct verdict_table){
		.before = pair->views[SIDE_OLD],
		.after = pair->views[SIDE_NEW],
		.scaling = &pair->scaling,
		.rows = rows,
		.count = count,
		.verdicts = ARENA_NEW(arena, struct verdict, count),
	};
}

bool scale_of_totals(const struct run_totals *before, const struct run_totals *after,
		     enum scale_mode mode, struct arena *arena, struct scaling *ret)
{
	struct verdict_table table = {.before = before->view, .after = after->view};
	AUTO_FREE VEC(struct verdict_input) rows = {0};
	if (scaling_needs_rows(before->view, after->view, mode)) {
		if (!runs_share_build(before->view->run, before->module_hits, after->view->run,
				      after->module_hits))
			return false;
		vec_for_each(function, &before->functions)
			if (function->amount.samples >= ANCHOR_SAMPLES)
				vec_push(&rows,
					 (struct verdict_input){
						 .before = &function->amount,
						 .after = run_totals_find(after, function->key)});
		table.rows = rows.items;
		table.count = rows.count;
		if (scaling_anchor_count(&table) < MANY_FUNCTIONS)
			return false;
	}
	*ret = scaling_find(&table, mode, arena);
	return true;
}

static struct scaling find_scale(const struct run_pair *pair, enum scale_mode mode,
				 struct arena *arena)
{
	CLEANUP(run_totals_free) struct run_totals before, after;
	run_totals_derive(pair->views[SIDE_OLD], &before);
	run_totals_derive(pair->views[SIDE_NEW], &after);
	struct scaling scaling;
	if (scale_of_totals(&before, &after, mode, arena, &scaling))
		return scaling;
	CLEANUP(arena_free) struct arena scratch = {0};
	struct verdict_table voters = voters_of(pair, &scratch);
	return scaling_find(&voters, mode, arena);
}

struct error *run_pair_create(const struct view *before, const struct view *after,
			      const struct pairing_options *options, enum scale_mode mode,
			      struct warnings *warnings, struct run_pair **ret)
{
	CLEANUP(run_pair_destroyp) struct run_pair *pair = xcalloc(1, sizeof *pair);
	*pair = (struct run_pair){.views = {before, after}};
	TRY(pairing_create(before, after, options, warnings, &pair->pairing));
	pair->scaling = find_scale(pair, mode, &pair->arena);
	*ret = STEAL(pair);
	return NULL;
}

void run_pair_destroy(struct run_pair *pair)
{
	if (!pair)
		return;
	pairing_destroy(pair->pairing);
	arena_free(&pair->arena);
	free(pair);
}

struct run_pair *run_pair_of(const struct view *before, const struct view *after,
			     enum scale_mode mode)
{
	struct run_pair *pair = NULL;
	CLEANUP(warnings_free) struct warnings warnings = {0};
	CLEANUP(error_destroyp)
	struct error *error = run_pair_create(before, after, NULL, mode, &warnings, &pair);
	assert(!error);
	return pair;
}
