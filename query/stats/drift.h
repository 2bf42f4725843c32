/* Tells a slow drift from the steps that it was first cut into. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct weighed_value {
	double value, weight; /* the weight is in proportion to 1 / variance */
	bool is_step;	      /* it starts a new level */
};

struct drift {
	size_t from, to;      /* the last value before it, and the first after it */
	double before, after; /* the levels, less any steps within it */
};

/*
 * Whether a straight ramp, with or without some of the steps, fits the values clearly better than
 * the steps do. If so it clears those that the ramp replaces. A step stays only if it is still the
 * part `least` of its level. The first value is no step.
 */
bool drift_find(struct weighed_value *values, size_t count, double least, struct drift *ret);
