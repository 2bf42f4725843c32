/* Runs made from seeds, for tests of the store, and an account of all that a run holds. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

/* splitmix64. */
uint64_t seeded_next(uint64_t *state);

struct run_recipe {
	uint64_t build;	    /* decides the modules' keys, functions and sources */
	uint64_t recording; /* decides which of those are sampled, and all counts */
	size_t functions;   /* in each of the two resolved modules; about ten chains each */
	bool reversed;	    /* the modules come in the opposite order */
	bool wild;	    /* counts use all 64 bits, and do not add up */
};

/* A run of one recording with two events. The caller owns it. */
struct run *seeded_run(struct run_recipe recipe);

/* These append a line for each field, so that equal texts mean equal content. */
void describe_function(const struct function *function, struct buffer *out);
void describe_modules(const struct run *run, struct buffer *out);
/* Modules are named by their keys, and chains by their ranges' addresses. */
void describe_profile(const struct run *run, size_t index, struct buffer *out);

/* The promise of the model that the store finds broken in `run`, or NULL. */
const char *run_flaw(const struct run *run);
