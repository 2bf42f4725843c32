/* What changed over many runs, unasked: their totals, and each change point with its findings. */
#pragma once

#include "query/series/explanations.h"
#include "query/series/notes.h"
#include "query/series/points.h"

struct overview_run {
	const struct run *run;
	struct interval total; /* events per recording, unscaled; NAN if it lacks the event */
};

struct overview_change {
	enum change_shape shape;
	size_t from, to; /* indices in the runs; a step's are neighbours */
	struct explanation *explanation;
	const struct finding **findings; /* those of its findings that are this change; some */
	size_t finding_count;
};

struct unstable_function {
	const char *name;
	struct instability instability; /* its levels are in percent of the first run's total */
};

struct overview {
	const char *event;
	enum scale_mode scale;
	struct overview_run *runs; /* one per run of the set */
	size_t run_count;
	VEC(struct overview_change) changes; /* by `to` */
	VEC(struct unstable_function) unstable;
	text_vec notes;
	struct arena arena;
};

/* Borrows the set. Its event is chosen, and some run has it. The caller owns `*ret`. */
[[nodiscard]] struct error *overview_create(struct run_set *set,
					    const struct overview_options *options,
					    struct warnings *warnings, struct overview **ret);
void overview_destroy(struct overview *overview);
DEFINE_CLEANUP(struct overview *, overview_destroy)

/* The sum of its findings' growths. */
double overview_change_growth(const struct overview_change *change);

/* The change with these two ends, or NULL. */
const struct overview_change *overview_change_between(const struct overview *overview, size_t from,
						      size_t to);
