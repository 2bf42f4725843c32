/* Finds the factor that makes two runs comparable, and says how their recordings differ. */
#pragma once

#include "query/stats/verdict.h"

enum {
	ANCHOR_SAMPLES = 30, /* a row needs as many on both sides to have a say in the median */
	ENOUGH_ANCHORS = 5,  /* fewer will do only where they are most of a run */
};

/*
 * The median of the logarithms of some ratios, which it sorts. Of the middle two of an even count
 * it is the nearer to 0, so that of two rows the one that stayed put is believed.
 */
double scaling_median(double *logs, size_t count);

/* The events that one sample stands for; above 0. */
double mean_period(const struct event_profile *recording);

/* Whether all recordings of both views that name their processor name the same one. */
bool same_processor(const struct view *old, const struct view *new);

/*
 * Fills in `*table->scaling`. `slowdowns` has, for each row, new over old cycles per execution
 * where those clearly differ, else 1.
 */
void scaling_find(const struct verdict_table *table, enum scale_mode mode, const double *slowdowns,
		  struct arena *arena);

/* Sets `sizes` to how much work each recording of one side did. Their mean is 1. */
void scaling_sizes(const struct verdict_table *table, const struct view *view, bool is_new,
		   double *sizes);
