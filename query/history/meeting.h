/* Pairs two runs of a history, and at the same time the two that will likely be next. */
#pragma once

#include "query/compare/comparison.h"
#include "query/history/source.h"

/* Two runs, paired. Starts zeroed. It borrows views of the source, so ask that for no others. */
struct meeting {
	size_t runs[SIDE_COUNT];
	const struct view *views[SIDE_COUNT];
	struct pairing *pairing;
	const struct pair_rows *pairs;
};

/* What the history follows. */
enum subject source_subject(const struct run_source *source);

[[nodiscard]] struct error *meet(struct run_source *source, size_t one, size_t other,
				 struct warnings *warnings, struct meeting *ret);

/* A step from one run to another. */
struct leg {
	size_t from, to;
	size_t next; /* where the step after it will likely lead; else `to` */
};

/*
 * As meet(). `*ahead` carries the next step's meeting from one call to the next; end it after the
 * last. A wrong guess costs time, and changes no result.
 */
[[nodiscard]] struct error *meet_on_the_way(struct run_source *source, struct leg leg,
					    struct warnings *warnings, struct meeting *ahead,
					    struct meeting *ret);

void meeting_end(struct meeting *meeting);
