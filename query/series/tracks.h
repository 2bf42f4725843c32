/*
 * Follows chains, blocks or functions through a series. A track is all the keys that the links'
 * rows join, so it is the same whichever of them it was followed from. Where one build has as one
 * chain what another has in pieces, the track is all the pieces, or the cut would look like a
 * change.
 */
#pragma once

#include "query/series/series.h"

/* A row of a link that a track is in, and that is not `same`. */
struct track_step {
	uint32_t track;
	enum pair_status status;
	const struct edited_line *edits;
	size_t edit_count;
};

/* A key in one build. */
struct track_key {
	uint64_t key;
	const char *name; /* of a function */
};

/* It borrows the series. Only what was asked for is followed. */
struct tracks;

struct tracks *tracks_create(struct series *series);
void tracks_destroy(struct tracks *tracks);
DEFINE_CLEANUP(struct tracks *, tracks_destroy)

/* Asks for a key of a run to be followed: on the track of the key `*with`, unless that is NULL. */
void tracks_add(struct tracks *tracks, size_t run, struct track_key key, const uint64_t *with);

/* Follows all that was added, both ways. Tracks are numbered anew, from 0. */
[[nodiscard]] struct error *tracks_follow(struct tracks *tracks);
size_t tracks_count(const struct tracks *tracks);

/* The track of a run's key, or NO_INDEX if it has not been followed. */
uint32_t tracks_find(const struct tracks *tracks, size_t run, uint64_t key);

/* The keys that a track has in a run's build. The run may have sampled none of them. */
const struct track_key *tracks_keys(const struct tracks *tracks, uint32_t track, size_t run,
				    size_t *count);

/* The track's steps in one of the series' links. */
const struct track_step *tracks_steps(const struct tracks *tracks, uint32_t track, uint32_t link,
				      size_t *count);
