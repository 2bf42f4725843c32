/* Whether a diff's top rows cancel out. */
#include "query/diff/cancelling.h"

#include <math.h>

enum { TOP_ROWS = 10, LEAST_PERCENT = 1 };

typedef VEC(double) growth_vec;

static int compare_sizes(const void *left, const void *right)
{
	double one = *(const double *)left, other = *(const double *)right;
	int order = COMPARE(fabs(other), fabs(one));
	return order ? order : COMPARE(other, one);
}

/* Shares always add up to no change, so this goes by growths. */
static bool cancel_out(growth_vec *growths)
{
	vec_sort(growths, compare_sizes);
	double up = 0, down = 0;
	for (size_t i = 0; i < growths->count && i < TOP_ROWS; i++) {
		up += fmax(growths->items[i], 0);
		down += fmax(-growths->items[i], 0);
	}
	return fmin(up, down) >= LEAST_PERCENT && fabs(up - down) <= (up + down) / 2;
}

size_t overhead_cancelling_run(const struct overhead *overhead)
{
	for (size_t run = 1; run < overhead->run_count; run++) {
		AUTO_FREE growth_vec growths = {0};
		for (size_t i = 0; i < overhead->row_count; i++)
			if (overhead->rows[i].cells[run].verdict.events_differ)
				vec_push(&growths, overhead->rows[i].cells[run].verdict.growth);
		if (cancel_out(&growths))
			return run;
	}
	return 0;
}

size_t comparison_cancelling_run(const struct comparison *comparison)
{
	for (size_t run = 1; run < comparison->run_count; run++) {
		AUTO_FREE growth_vec growths = {0};
		vec_for_each(growth, &comparison->steps[run].growths)
			vec_push(&growths, *growth);
		if (cancel_out(&growths))
			return run;
	}
	return 0;
}
