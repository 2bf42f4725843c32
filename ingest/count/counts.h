/* The first phase of ingest: streams the samples, and counts by address. */
#pragma once

#include "ingest/count/classify.h"
#include "ingest/count/options.h"
#include "ingest/count/tally.h"

/* Set the classifier's `finder` and `rejections`, and zero the rest. */
struct counts {
	struct classifier classifier;
	VEC(struct tally *) tallies; /* by the index of the recorded event; NULL without samples */
};

/* There are `decoders` for each thread. */
[[nodiscard]] struct error *counts_gather(struct recording *rec,
					  const struct ingest_options *options,
					  struct decoders *decoders, struct counts *counts);

/* An event's tally, which is made on first use. */
struct tally *counts_tally(struct counts *counts, uint32_t event);
void counts_free(struct counts *counts);
