/* Turns one event's tally into the sorted tables of its profile. */
#pragma once

#include "ingest/count/classify.h"
#include "ingest/count/tally.h"

/* How the classifier's modules appear in the run. */
struct run_module_numbers {
	const uint32_t *index; /* in the run, for each seen module */
	/* For each seen module: whether its binary proved wrong only after it had been used. */
	const bool *discredited;
};

/* An event's tables while they are made. Nothing in them depends on the order of first sight. */
struct event_tables {
	const struct modules *modules;
	const struct event_code *code;
	const struct run_module_numbers *numbering;
	struct tally *tally;
	bool software;

	struct event_profile *profile;
	struct spot *spots;
	struct range *ranges;
	struct chain *chains; /* by their ranges, and without ids, until chain_ids_assign() */

	/* NO_INDEX stands for what this event does not have. */
	uint32_t *spot_of_probe, *range_of_stretch, *chain_of_tally;
	uint64_t *range_offsets; /* the file offset of each range's start */
};

/*
 * Set the fields down to `profile`, and zero the rest. The spots, with the totals, and the ranges,
 * which are taken out of the tally, may be made side by side. The chains need the ranges. The
 * tables go into `arena`.
 */
void event_tables_build_spots(struct event_tables *tables, struct arena *arena);
void event_tables_build_ranges(struct event_tables *tables, struct arena *arena);
void event_tables_build_chains(struct event_tables *tables, struct arena *arena);
void event_tables_free(struct event_tables *tables);

struct location event_tables_locate(const struct event_tables *tables, struct location seen);
