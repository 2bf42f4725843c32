/*
 * Chains followed through any number of runs, of which at most three are loaded at a time. What is
 * kept of a run is small enough to judge any two runs without loading them again.
 *
 * Pairing is not transitive, so a diff of two runs can group chains otherwise than the tracks do.
 * As many pairs of runs as is affordable are therefore diffed directly too, and where such a diff
 * disagrees, its rows stand in for the tracks.
 */
#pragma once

#include "query/pair/pairing.h"
#include "query/stats/verdict.h"
#include "query/view/selection.h"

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

/* As a status: in these two runs, stand-ins take the track's place. */
enum { STATUS_STOOD_IN = PAIR_NEW_ONLY + 1 };

/* A status and a verdict between two runs. */
struct finding {
	uint8_t status : 3; /* enum pair_status, or STATUS_STOOD_IN */
	uint8_t kind : 4;   /* enum verdict_kind */
	uint8_t significant : 1;
};

struct finding finding_of(enum pair_status status, const struct verdict *verdict);

/* A row of a direct diff that no track tells rightly. */
struct stand_in {
	uint32_t track; /* that of its hottest chain */
	struct track_step step;
	struct finding finding;
	struct track_cell cells[SIDE_COUNT];
};

/* Two runs that were diffed directly. */
struct direct_pair {
	uint32_t old, new;
	struct scaling scaling;
	struct finding *findings; /* one per track */
	struct stand_in *stand_ins;
	size_t stand_in_count;
};

struct series {
	/* Views with no tables, whose runs have no modules. */
	const struct view **outlines;
	size_t run_count;
	/* Those with enough samples to matter in some run. The rest could not be tested. */
	struct track *tracks;
	size_t track_count;
	size_t all_tracks; /* with the rest */
	/* All pairs if that is affordable; else neighbours, and the first with the last. */
	struct direct_pair *direct;
	size_t direct_count;
	struct arena arena;
};

/* The caller owns `*ret`. */
[[nodiscard]] struct error *series_create(const struct run_source *source,
					  const struct selection *selection, enum scale_mode scale,
					  struct warnings *warnings, struct series **ret);
void series_destroy(struct series *series);
DEFINE_CLEANUP(struct series *, series_destroy)

/* From run `old` to the later run `new`, by the steps between. It is "new only" if both lack it. */
enum pair_status track_status(const struct track *track, size_t old, size_t new);
