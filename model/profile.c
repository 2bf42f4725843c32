/* The life of a run, and sums of its counters. */
#include "model/profile.h"

#include <math.h>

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

double timing_variance(const struct timing *timing)
{
	if (timing->count < 2)
		return NAN;
	double excess = (double)timing->sum_of_squares - timing_mean(timing) * (double)timing->sum;
	return fmax(excess, 0) / (double)(timing->count - 1);
}
