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
bool same_processor(const struct view *before, const struct view *after);

/*
 * Half the width of the 95% interval of a scaling's `total_change`. It covers the variance between
 * repeats, and never less than sampling noise. It reads no table of the views.
 */
double total_change_margin(const struct view *before, const struct view *after);

/* Whether scaling_find() will look at the rows. */
bool scaling_needs_rows(const struct view *before, const struct view *after, enum scale_mode mode);

/* The scale that a table's rows vote for. Its notes and sizes live in `arena`. */
struct scaling scaling_find(const struct verdict_table *table, enum scale_mode mode,
			    struct arena *arena);

/* How many rows have the samples to vote. */
size_t scaling_anchor_count(const struct verdict_table *table);
