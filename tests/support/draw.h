/* Seeded random numbers, the same on every machine, for simulations. */
#pragma once

#include <math.h>

#include "base/hash.h"

/* Above 0 and below 1. */
static inline double draw_uniform(uint64_t *seed)
{
	return ((double)(hash_mix(0, ++*seed) >> 12) + 0.5) / 0x1p52;
}

static inline double draw_normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(draw_uniform(seed)));
	return radius * cos(2 * M_PI * draw_uniform(seed));
}

/* Samples of something whose true size varies by the relative `spread`. */
static inline double draw_count(uint64_t *seed, double mean, double spread)
{
	mean *= exp(spread * draw_normal(seed));
	if (mean > 50)
		return round(mean + sqrt(mean) * draw_normal(seed));
	unsigned count = 0;
	while ((mean += log(draw_uniform(seed))) > 0)
		count++;
	return count;
}
