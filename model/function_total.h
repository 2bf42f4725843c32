/* What is stored of each function beside a run, so that it can be read without loading the run. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "model/profile.h"

/* The spots of one module's functions of one display name, summed. */
struct function_total {
	uint64_t name_hash; /* hash_text() of the display name; 0 for code without a symbol */
	uint32_t module;    /* index in the header's modules */
	uint64_t samples, events;
};

typedef VEC(struct function_total) function_total_vec;

/* By name hash, then module. */
int function_total_order(const void *left, const void *right);

/* Sorts totals, and sums those that are equal. */
void function_totals_fold(function_total_vec *totals);

/* Replaces `*totals` by those of the event's spots. */
void function_totals_derive(const struct event_profile *event, const struct module *modules,
			    function_total_vec *totals);
