/*
 * Every commit is compared with the bad end, where the function has its known name. A commit from
 * which the function still has over half of its growth to come is before the change.
 */
#include "tools/measure/bisection.h"

#include <math.h>

#include "base/text.h"

/* An unclear commit may only have unlucky code alignment, so its neighbours are tried. */
enum { MOST_UNCLEAR = 3 };

enum commit_side { PLACED_NOWHERE, PLACED_BEFORE, PLACED_AFTER };

struct bisection_state {
	struct bisection *bisection;
	struct revision_run *ends[SIDE_COUNT];
	struct revision_run *closest[SIDE_COUNT]; /* the last that was placed on each side */
	text_vec good;
};

struct revision_run *bisection_find_run(const struct bisection *bisection, const char *commit)
{
	vec_for_each(run, &bisection->runs)
		if (text_equal((*run)->revision.commit, commit))
			return *run;
	return NULL;
}

static struct error *need_run(struct bisection *bisection, const struct revision *revision,
			      struct revision_run **ret)
{
	*ret = bisection_find_run(bisection, revision->commit);
	if (!*ret) {
		TRY(measuring_plan(bisection->measuring, revision, ret));
		vec_push(&bisection->runs, *ret);
	}
	return NULL;
}

static struct error *need_named_run(struct bisection *bisection, const char *word,
				    struct revision_run **ret)
{
	struct revision revision;
	TRY(repository_revision(&bisection->measuring->repository, word, &revision));
	return need_run(bisection, &revision, ret);
}

static struct error *compare_runs(struct bisection *bisection, const struct revision_run *before,
				  const struct revision_run *after)
{
	explained_runs_free(&bisection->compared);
	TRY(explain_two(bisection->measuring->call, WORDS(before->tag, after->tag), LEAST_GROWTH,
			&bisection->compared));
	bisection->explanation = bisection->compared.explanations.items[0];
	return NULL;
}

/* Each try at a question has as many repeats more as the first had. Returns 0 after the last. */
static size_t next_repeats(const struct bisection *bisection, size_t repeats)
{
	size_t most = MAX(bisection->most_repeats, bisection->measuring->repeats);
	return repeats < most ? MIN(repeats + bisection->measuring->repeats, most) : 0;
}

static const struct finding *largest_regression(const struct explanation *explanation)
{
	const struct finding *largest = NULL;
	for (size_t i = 0; i < explanation->finding_count; i++) {
		const struct finding *finding = &explanation->findings[i];
		if (finding->growth.value > (largest ? largest->growth.value : 0))
			largest = finding;
	}
	return largest;
}

static struct interval growth_of_function(const struct bisection *bisection)
{
	const struct function_change *change =
		bisection->function
			? explanation_function_change(bisection->explanation, bisection->function)
			: NULL;
	return change ? change->growth : (struct interval){NAN, NAN, NAN};
}

static struct error *compare_ends(struct bisection_state *state, size_t repeats)
{
	struct bisection *bisection = state->bisection;
	TRY(measuring_record(bisection->measuring, state->ends, SIDE_COUNT, repeats));
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++)
		if (!state->ends[side]->recordings)
			return error_new("%s: it %s; both ends must build and run, so name another",
					 state->ends[side]->tag, state->ends[side]->failure);
	TRY(compare_runs(bisection, state->ends[SIDE_OLD], state->ends[SIDE_NEW]));
	const struct finding *largest = largest_regression(bisection->explanation);
	if (!bisection->function && largest)
		bisection->function =
			arena_strdup(&bisection->measuring->call->arena, largest->function);
	bisection->growth = growth_of_function(bisection);
	if (bisection->function && isnan(bisection->growth.value))
		return error_new("%s: no function of that name has samples in %s or %s; see `hsdb "
				 "report --callers`",
				 bisection->function, state->ends[SIDE_OLD]->tag,
				 state->ends[SIDE_NEW]->tag);
	return NULL;
}

/*
 * Its interval should lie on one side of half the growth. When no more repeats may be made, it is
 * enough that it rules out the other side's level.
 */
static enum commit_side side_of(struct interval to_come, double growth, bool last_try)
{
	if (to_come.value > growth / 2)
		return to_come.low > (last_try ? 0 : growth / 2) ? PLACED_BEFORE : PLACED_NOWHERE;
	return to_come.high < (last_try ? growth : growth / 2) ? PLACED_AFTER : PLACED_NOWHERE;
}

static struct error *place(struct bisection_state *state, struct revision_run *run,
			   enum commit_side *ret)
{
	struct bisection *bisection = state->bisection;
	struct revision_run *const all[] = {state->ends[SIDE_OLD], run, state->ends[SIDE_NEW]};
	struct interval to_come = {0};
	*ret = PLACED_NOWHERE;
	for (size_t repeats = 0; !*ret && (repeats = next_repeats(bisection, repeats));) {
		TRY(measuring_record(bisection->measuring, all, ARRAY_COUNT(all), repeats));
		if (!run->recordings)
			return NULL;
		TRY(compare_ends(state, 0));
		TRY(compare_runs(bisection, run, state->ends[SIDE_NEW]));
		to_come = growth_of_function(bisection);
		*ret = side_of(to_come, bisection->growth.value, !next_repeats(bisection, repeats));
	}
	notice("%s is %s: after it, %s grows by %+.1f%% (%+.1f to %+.1f)", run->tag,
	       *ret == PLACED_BEFORE  ? "good"
	       : *ret == PLACED_AFTER ? "bad"
				      : "unclear",
	       bisection->function, to_come.value, to_come.low, to_come.high);
	return NULL;
}

static struct error *narrow(struct bisection_state *state)
{
	struct bisection *bisection = state->bisection;
	for (size_t unclear = 0;;) {
		bisection->candidates.count = 0;
		TRY(repository_between(&bisection->measuring->repository, &state->good,
				       state->closest[SIDE_NEW]->revision.commit,
				       &bisection->candidates));
		const char *untried = NULL;
		vec_for_each(commit, &bisection->candidates)
			if (!untried && !bisection_find_run(bisection, *commit))
				untried = *commit;
		if (!untried || unclear == MOST_UNCLEAR)
			return NULL;

		notice("%zu commits are left", bisection->candidates.count);
		struct revision_run *run;
		enum commit_side side;
		TRY(need_named_run(bisection, untried, &run));
		TRY(place(state, run, &side));
		if (side == PLACED_BEFORE)
			vec_push(&state->good, run->revision.commit);
		if (side == PLACED_NOWHERE)
			unclear += run->recordings > 0;
		else
			state->closest[side == PLACED_BEFORE ? SIDE_OLD : SIDE_NEW] = run;
	}
}

/* A function that was renamed later is not found by its name, and then any regression will do. */
static bool shows_the_regression(const struct bisection *bisection)
{
	struct interval growth = growth_of_function(bisection);
	return largest_regression(bisection->explanation) &&
	       (isnan(growth.value) || growth.low > 0);
}

/* A wrong step on the way ends at a commit that changes nothing, so the last one is tested anew. */
static struct error *confirm(struct bisection_state *state)
{
	struct bisection *bisection = state->bisection;
	struct measuring *measuring = bisection->measuring;
	struct revision_run *pair[SIDE_COUNT] = {NULL, state->closest[SIDE_NEW]};
	AUTO_FREE char *parent = xasprintf("%s^", pair[SIDE_NEW]->revision.commit);
	TRY(need_named_run(bisection, parent, &pair[SIDE_OLD]));
	for (size_t repeats = 0;
	     !bisection->culprit && (repeats = next_repeats(bisection, repeats));) {
		TRY(measuring_record(measuring, pair, SIDE_COUNT, repeats));
		if (!pair[SIDE_OLD]->recordings)
			pair[SIDE_OLD] = state->closest[SIDE_OLD];
		TRY(compare_runs(bisection, pair[SIDE_OLD], pair[SIDE_NEW]));
		if (shows_the_regression(bisection))
			bisection->culprit = pair[SIDE_NEW];
	}
	return NULL;
}

static struct error *check_ends(const struct bisection *bisection)
{
	const struct revision *good = &bisection->ends[SIDE_OLD], *bad = &bisection->ends[SIDE_NEW];
	AUTO_FREE text_vec others = {0};
	AUTO_FREE text_vec only_in_good = {0};
	vec_push(&others, bad->commit);
	TRY(repository_between(&bisection->measuring->repository, &others, good->commit,
			       &only_in_good));
	if (only_in_good.count || text_equal(good->commit, bad->commit))
		return error_new(
			"%s: it is no ancestor of %s; name the older commit first, or start "
			"from their `git merge-base`",
			good->name, bad->name);
	return NULL;
}

static struct error *search(struct bisection_state *state)
{
	struct bisection *bisection = state->bisection;
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		TRY(need_run(bisection, &bisection->ends[side], &state->ends[side]));
		state->closest[side] = state->ends[side];
	}
	size_t repeats = 0;
	while (!(bisection->growth.low > 0) && (repeats = next_repeats(bisection, repeats)))
		TRY(compare_ends(state, repeats));
	if (!repeats)
		return NULL;

	notice("following %s, which grew by %+.1f%% of the total", bisection->function,
	       bisection->growth.value);
	vec_push(&state->good, bisection->ends[SIDE_OLD].commit);
	TRY(narrow(state));
	if (bisection->candidates.count == 1)
		return confirm(state);
	return compare_runs(bisection, state->closest[SIDE_OLD], state->closest[SIDE_NEW]);
}

struct error *bisection_run(struct bisection *bisection)
{
	TRY(check_ends(bisection));
	bisection->measuring->keeps_trees = true;
	struct bisection_state state = {.bisection = bisection};
	struct error *error = search(&state);
	vec_free(&state.good);
	return error;
}

void bisection_free(struct bisection *bisection)
{
	explained_runs_free(&bisection->compared);
	vec_free(&bisection->candidates);
	vec_free(&bisection->runs);
}
