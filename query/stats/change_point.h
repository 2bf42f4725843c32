/* Finds where a series of runs steps to a new level. docs/noise.md has the method. */
#pragma once

#include "query/stats/verdict.h"

/* From this many runs on, their own scatter tells the noise, even without repeats. */
enum { RUNS_FOR_SCATTER = 6 };

/* One quantity in one run. */
struct reading {
	double value;	/* NAN if the run says nothing */
	double unit;	/* sampling variance / value; above 0 */
	double error;	/* the relative standard error of the scale */
	double repeats; /* how many recordings it is the mean of */
	double squares; /* how they lie round it, in units of sampling variance */
};

/* A chain or function in one run. */
struct series_point {
	struct reading events; /* per recording, on a scale common to the series */
	struct reading cycles; /* per execution */
	double hits;
	bool counts_cycles;
	/* Cycles compare only between points of one basis: processor, and pieces of the path. */
	uint64_t basis;
};

/*
 * `view` needs no tables, and is NULL if the run cannot show the chain. `repeats` has one entry per
 * recording, or is NULL if the chain is absent. It is the sum of `pieces` chains.
 */
struct series_point series_point_of(const struct view *view, const struct scaling *scaling,
				    const struct repeat *repeats, size_t pieces);

enum change_shape { CHANGE_STEP, CHANGE_DRIFT };

/* "step" or "drift". */
const char *change_shape_name(enum change_shape shape);

struct change_point {
	enum change_shape shape;
	size_t from;  /* the last point at the old level */
	size_t index; /* of the first point at the new level */
	enum verdict_kind kind;
	/* The levels before and after. Cycles are NAN unless both are known, on one basis. */
	double events[2], cycles[2];
};

/*
 * Fills in `ret`, which has room for `count`, in rising order, and returns how many there are.
 * Points with no events between others that have some are gaps, and not changes. Nor are the flips
 * of an unstable series. `series_count` series that are searched together share one chance of a
 * false change.
 */
size_t change_points_among(const struct series_point *points, size_t count, size_t series_count,
			   struct change_point *ret);

static inline size_t change_points_find(const struct series_point *points, size_t count,
					struct change_point *ret)
{
	return change_points_among(points, count, 1, ret);
}

/* A series that goes to and fro between two levels. */
struct instability {
	size_t flips, first,
		last;	  /* how often, and the points at which it does so first and last */
	double levels[2]; /* of its events; the lower first */
};

bool instability_find(const struct series_point *points, size_t count, struct instability *ret);
