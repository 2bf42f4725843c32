/* Follows a chain or function from build to build. Runs of a build that was met need no pairing. */
#pragma once

#include "query/history/origin.h"

typedef VEC(uint64_t) key_vec;

/* The subject in one build. */
struct track {
	size_t run;			    /* where it was found */
	VEC(const struct module *) modules; /* those it lies in, in the request's run */
	key_vec keys;			    /* chain ids, or hashes of display names */
	const char *symbol;		    /* a function's name */
	uint64_t function;		    /* hash of the name of the function that it starts in */
	double samples;
	uint32_t kin; /* the first track from which it was reached without an edit, or itself */
};

/* How it differs between two builds. */
struct crossing {
	uint32_t tracks[SIDE_COUNT];
	enum pair_status status;
	const struct edited_line *edits;
	size_t edit_count;
	VEC(struct neighbour) neighbours;
};

/* Set `source` and `warnings`, and zero the rest. */
struct trail {
	struct run_source *source;
	struct warnings *warnings;
	VEC(struct track) tracks;
	VEC(struct crossing) crossings;
	VEC(struct miss) misses;
	uint32_t *track_of; /* for each run, or NO_INDEX */
	const char
		*namesake; /* the tag of a run in which the subject's name means something else */
	struct arena arena;
};

/* Follows `items` of the run `origin` both ways, as far as the runs that are shown reach. */
[[nodiscard]] struct error *trail_follow(struct trail *trail, size_t origin, const item_vec *items);

/* Sets the status and edits of `*row` for a step between two tracks. They live in the arena. */
[[nodiscard]] struct error *trail_step(struct trail *trail, uint32_t old, uint32_t new,
				       struct history_row *row);

bool keys_have(const key_vec *keys, uint64_t key);
bool track_has_module(const struct track *track, const char *name);

void trail_free(struct trail *trail);
