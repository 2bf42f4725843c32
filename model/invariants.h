/*
 * What model/code.h and model/profile.h promise to queries. It is checked before writing, so that
 * nothing is stored that cannot be read, and again after decoding.
 */
#pragma once

#include "model/profile.h"

enum { FRAME_MAX_DEPTH = 4096 };

/* Each returns NULL, or the broken promise in a few words. */
const char *function_flaw(const struct function *function);
/* The order of its functions and sources, but not their insides. */
const char *module_flaw(const struct module *module);
/* All but the tables that the next two check. */
const char *event_flaw(const struct event_profile *event, size_t module_count);
const char *taken_branches_flaw(const struct event_profile *event, size_t module_count);
const char *call_stacks_flaw(const struct event_profile *event, size_t module_count);

/* The orders of an event's tables, for sort_array(). */
int spot_order(const void *left, const void *right);
int range_order(const void *left, const void *right);
int chain_order(const void *left, const void *right);
int taken_branch_order(const void *left, const void *right);
