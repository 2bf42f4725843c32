/*
 * Chains followed through any number of runs, of which at most three are loaded at a time. What is
 * kept of a run is small enough to judge any two runs without loading them again.
 */
#pragma once

#include "query/pairing.h"
#include "query/selection.h"

/* A run that is loaded. Starts zeroed. */
struct open_run {
	struct run *owned; /* NULL if the view borrows its run from elsewhere */
	struct view *view;
};

void open_run_close(struct open_run *run);

/* Each run is opened several times, and must be the same each time. */
struct run_source {
	size_t count;
	struct error *(*open)(void *context, size_t index, struct open_run *ret);
	void *context;
};

struct track_edit {
	struct edited_line line;
	uint32_t hash; /* of the line, which follows it through runs that shift it; 0 if unknown */
};

/* A row of the pairing of two nearby runs that was not "same". */
struct track_step {
	uint32_t from, to; /* runs */
	uint32_t item;	   /* one of its chains, as numbered in struct lineage */
	enum pair_status status;
	const struct track_edit *edits;
	size_t edit_count;
};

/* A track's chains in one run. */
struct track_cell {
	struct amount amount;
	const uint32_t *members; /* indices in the run's view, hottest first */
	uint32_t member_count;
	uint64_t ids; /* a digest of the members' ids */
};

/* One path through the source, in all runs. */
struct track {
	struct track_cell *cells; /* one per run */
	const struct track_step *steps;
	size_t step_count;
	bool selected; /* the selection's names and limit let it through */
};

struct series {
	/* Views with no tables, whose runs have no modules. */
	const struct view **outlines;
	size_t run_count;
	/* Those with enough samples to matter in some run. The rest could not be tested. */
	struct track *tracks;
	size_t track_count;
	size_t all_tracks; /* with the rest */
	struct arena arena;
};

/* The caller owns `*ret`. */
[[nodiscard]] struct error *series_create(const struct run_source *source,
					  const struct selection *selection,
					  struct warnings *warnings, struct series **ret);
void series_destroy(struct series *series);
DEFINE_CLEANUP(struct series *, series_destroy)

/* From run `old` to the later run `new`, of which at least one must have the track. */
enum pair_status track_status(const struct track *track, size_t old, size_t new);
