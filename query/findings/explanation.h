/* What changed between two runs, as findings that add up to the change of the total. */
#pragma once

#include "query/compare/run_pair.h"
#include "query/findings/finding.h"
#include "query/view/selection.h"

/* Starts zeroed. */
struct explanation_options {
	const char *const *own; /* the globs of --own */
	size_t own_count;
	struct selection selection; /* its names set `selected`; no finding is left out for them */
	double least_growth;	    /* a smaller change is no finding; 0 for LEAST_GROWTH */
};

/* Below this, what is significant is mostly the work of a hash seed or of the code's layout. */
#define LEAST_GROWTH 0.25

/* A source function's change, with that of all the others that were netted with it. */
struct function_change {
	const char *name;
	struct interval growth;
	double alone; /* its own growth, before netting */
};

/* It holds no memory of the runs or their pair. Growths are as in a finding. */
struct explanation {
	const char *event, *tags[SIDE_COUNT];
	struct scaling scaling;
	struct interval total; /* percent, in events per recording, unscaled */
	double scaled_total;

	const struct finding *findings; /* the significant ones, largest first */
	size_t finding_count;
	double rest;	    /* `scaled_total` less their growths */
	bool rest_is_noise; /* and not the sum of many small changes */

	const struct function_change *functions;
	size_t function_count;
	bool knows_edits;	  /* the runs have source to compare */
	const char *const *notes; /* the scaling's, and what would tell more */
	size_t note_count;
	struct arena arena;
};

/* The caller owns the result. */
struct explanation *explanation_create(const struct run_pair *pair,
				       const struct explanation_options *options,
				       struct warnings *warnings);
void explanation_destroy(struct explanation *explanation);
DEFINE_CLEANUP(struct explanation *, explanation_destroy)

/* Of the functions that have the name, the one that changed most; NULL if none has samples. */
const struct function_change *explanation_function_change(const struct explanation *explanation,
							  const char *name);
