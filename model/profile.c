/* The life of a run, and sums of its counters. */
#include "model/profile.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/text.h"
#include "model/invariants.h"

struct run *run_create(void)
{
	return xcalloc(1, sizeof(struct run));
}

void run_destroy(struct run *run)
{
	if (run)
		arena_free(&run->arena);
	free(run);
}

const char *event_whole_name(const char *name, struct arena *arena)
{
	/* Intel has cpu_core, cpu_atom and cpu_lowpower. Arm names a unit after each core's model.
	 */
	const char *open = strchr(name, '/'), *close = strrchr(name, '/');
	if (open == close || !(text_starts_with(name, "cpu_") || text_starts_with(name, "armv") ||
			       text_starts_with(name, "apple_")))
		return NULL;
	int length = (int)(close - open - 1);
	if (open + strcspn(open, ",=") < close)
		return arena_printf(arena, "cpu%s", open);
	return arena_printf(arena, "%.*s%s%s", length, open + 1, close[1] ? ":" : "", close + 1);
}

void range_add(struct range *into, const struct range *more)
{
	into->count += more->count;
	into->events += more->events;
	timing_add(&into->cycles, &more->cycles);
	outcomes_add(&into->outcomes, &more->outcomes);
	histogram_add(into->histogram, more->histogram);
}

void branch_totals_add(struct branch_totals *into, const struct branch_totals *more)
{
	for (size_t kind = 0; kind < BRANCH_KIND_COUNT; kind++)
		into->by_kind[kind] += more->by_kind[kind];
	into->cond_backward += more->cond_backward;
	into->cycles += more->cycles;
	outcomes_add(&into->outcomes, &more->outcomes);
}

double timing_mean(const struct timing *timing)
{
	return timing->count ? (double)timing->sum / (double)timing->count : NAN;
}

/*
 * The sums do not say how many sightings were saturated, but Cantelli's inequality bounds their
 * share. The mean is in doubt if they could make up more than a fifth of it.
 */
bool timing_is_lower_bound(const struct timing *timing)
{
	if (timing->sum_of_squares < (uint64_t)CYCLES_SATURATED * CYCLES_SATURATED)
		return false;
	double mean = timing_mean(timing), gap = CYCLES_SATURATED - mean;
	double variance = (double)timing->sum_of_squares / (double)timing->count - mean * mean;
	return gap <= 0 || variance / (variance + gap * gap) * CYCLES_SATURATED > mean / 5;
}

double timing_variance(const struct timing *timing)
{
	if (timing->count < 2)
		return NAN;
	double excess = (double)timing->sum_of_squares - timing_mean(timing) * (double)timing->sum;
	return fmax(excess, 0) / (double)(timing->count - 1);
}

static int compare_branches(uint32_t left, uint32_t right, const void *context)
{
	const struct taken_branch *branches = context;
	return taken_branch_order(&branches[left], &branches[right]);
}

size_t taken_branches_fold(struct taken_branch *branches, size_t count)
{
	AUTO_FREE uint64_t *ranks = xreallocarray(NULL, count, sizeof *ranks);
	for (size_t i = 0; i < count; i++)
		ranks[i] = location_rank(branches[i].from);
	AUTO_FREE uint32_t *order = order_by_keys(ranks, count, compare_branches, branches);
	permute(branches, count, sizeof *branches, order);
	size_t distinct = 0;
	for (size_t i = 0; i < count; i++) {
		if (distinct && taken_branch_order(&branches[distinct - 1], &branches[i]) == 0) {
			branches[distinct - 1].count += branches[i].count;
			branches[distinct - 1].mispredicted += branches[i].mispredicted;
		} else {
			branches[distinct++] = branches[i];
		}
	}
	return distinct;
}
