/* Tells a slow drift from steps, by least squares with a penalty for each part of the model. */
#include "query/stats/drift.h"

#include <math.h>

#include "base/alloc.h"

enum {
	SHORTEST = 4,	  /* runs; a quicker change is steps */
	GRID = 8,	  /* places at which a ramp's ends are tried first */
	RAMP_PENALTY = 8, /* variances by which a ramp must beat one step */
};

/* Levels between the steps, plus a ramp that is 0 up to `from` and `size` from `to` on. */
struct ramp_fit {
	size_t from, to;
	double size, start; /* `start` is the level at `from` */
	double squares;
};

static double rise_at(size_t from, size_t to, size_t at)
{
	return at <= from ? 0 : at >= to ? 1 : (double)(at - from) / (double)(to - from);
}

/* Between two steps, all is taken about its mean. With `to` at 0 there is no ramp. */
static struct ramp_fit fit_ramp(const struct weighed_value *values, const bool *steps, size_t count,
				size_t from, size_t to)
{
	double xx = 0, xy = 0, yy = 0, start_x = 0, start_y = 0;
	for (size_t start = 0, end = 0; start < count; start = end) {
		double weight = 0, x = 0, y = 0;
		do {
			const struct weighed_value *value = &values[end];
			double rise = to ? rise_at(from, to, end) : 0;
			weight += value->weight;
			x += value->weight * rise;
			y += value->weight * value->value;
			xx += value->weight * rise * rise;
			xy += value->weight * rise * value->value;
			yy += value->weight * value->value * value->value;
		} while (++end < count && !steps[end]);
		xx -= x * x / weight;
		xy -= x * y / weight;
		yy -= y * y / weight;
		if (start <= from) {
			start_x = x / weight;
			start_y = y / weight;
		}
	}
	double size = xx > 0 ? xy / xx : 0;
	return (struct ramp_fit){from, to, size, start_y - size * start_x, fmax(yy - size * xy, 0)};
}

static bool try_ends(const struct weighed_value *values, const bool *steps, size_t count,
		     size_t from, size_t to, struct ramp_fit *best)
{
	if (from >= count || to >= count || from + SHORTEST > to)
		return false;
	struct ramp_fit fit = fit_ramp(values, steps, count, from, to);
	if (fit.squares >= best->squares)
		return false;
	*best = fit;
	return true;
}

static struct ramp_fit best_ramp(const struct weighed_value *values, const bool *steps,
				 size_t count)
{
	struct ramp_fit best = {.squares = INFINITY};
	for (size_t i = 0; i < GRID; i++)
		for (size_t j = i + 1; j <= GRID; j++)
			try_ends(values, steps, count, (count - 1) * i / GRID,
				 (count - 1) * j / GRID, &best);
	for (size_t stride = count / GRID + 1; stride;) {
		size_t from = best.from, to = best.to;
		if (!try_ends(values, steps, count, from - stride, to, &best) &&
		    !try_ends(values, steps, count, from + stride, to, &best) &&
		    !try_ends(values, steps, count, from, to - stride, &best) &&
		    !try_ends(values, steps, count, from, to + stride, &best))
			stride /= 2;
	}
	return best;
}

/* The mean, less the ramp, of the values from `at` up or down to the nearest step. */
static double level_beside(const struct weighed_value *values, const bool *steps, size_t count,
			   const struct ramp_fit *ramp, size_t at, bool upward)
{
	double sum = 0, weight = 0;
	for (size_t i = upward ? at : at - 1; i < count; i = upward ? i + 1 : i - 1) {
		if (weight > 0 && steps[upward ? i : i + 1])
			break;
		sum += values[i].weight *
		       (values[i].value - ramp->size * rise_at(ramp->from, ramp->to, i));
		weight += values[i].weight;
	}
	return sum / weight;
}

/* Keeps the one more step that helps the ramp most, if it saves `penalty` times the variance left.
 */
static bool keep_step(const struct weighed_value *values, bool *kept, size_t count, double least,
		      double penalty, struct ramp_fit *ramp)
{
	struct ramp_fit best = *ramp;
	size_t chosen = 0;
	for (size_t i = 1; i < count; i++) {
		if (!values[i].is_step || kept[i])
			continue;
		kept[i] = true;
		struct ramp_fit fit = best_ramp(values, kept, count);
		kept[i] = false;
		double step = level_beside(values, kept, count, &fit, i, true) -
			      level_beside(values, kept, count, &fit, i, false);
		if (fit.squares < best.squares && fabs(step) >= least * values[i - 1].value) {
			best = fit;
			chosen = i;
		}
	}
	if (ramp->squares - best.squares <= penalty * best.squares / (double)(count - SHORTEST))
		return false;
	kept[chosen] = true;
	*ramp = best;
	return true;
}

bool drift_find(struct weighed_value *values, size_t count, double least, struct drift *ret)
{
	if (count < 2 * (size_t)SHORTEST)
		return false;
	AUTO_FREE bool *steps = xcalloc(count, sizeof *steps), *kept = xcalloc(count, sizeof *kept);
	double step_count = 0, kept_count = 0, step_penalty = 4 * log((double)count);
	for (size_t i = 0; i < count; i++) {
		steps[i] = values[i].is_step;
		step_count += steps[i];
	}
	double stairs = fit_ramp(values, steps, count, 0, 0).squares;
	struct ramp_fit ramp = best_ramp(values, kept, count);
	while (keep_step(values, kept, count, least, step_penalty, &ramp))
		kept_count++;
	double variance = fmin(stairs, ramp.squares) / (double)(count - SHORTEST);
	double penalty = (kept_count + 1 - step_count) * step_penalty + RAMP_PENALTY;
	if (stairs - ramp.squares <= penalty * variance)
		return false;
	/* Unless it clearly began or ended, it spans all the values. */
	struct ramp_fit wider = {.squares = ramp.squares + RAMP_PENALTY * variance};
	if (try_ends(values, kept, count, 0, ramp.to, &wider))
		ramp = wider;
	wider.squares = ramp.squares + RAMP_PENALTY * variance;
	if (try_ends(values, kept, count, ramp.from, count - 1, &wider))
		ramp = wider;
	/* A ramp fits as well with a step at its end as without, but that is not its level. */
	ramp = fit_ramp(values, kept, count, ramp.from + kept[ramp.from + 1],
			ramp.to - kept[ramp.to]);
	for (size_t i = 0; i < count; i++)
		values[i].is_step = kept[i];
	*ret = (struct drift){ramp.from, ramp.to, ramp.start, ramp.start + ramp.size};
	return true;
}
