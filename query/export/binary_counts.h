/* One binary's branch and execution counts, for the formats that compilers and optimisers read. */
#pragma once

#include "query/export/export.h"

/* Summed over the recordings. Starts zeroed. */
struct binary_counts {
	const struct view *view;
	const struct module *module;
	uint32_t module_index;
	VEC(struct taken_branch) branches; /* those with an end in the module, in order */
	/* For each function, NULL unless a range ran in it; else a count for each of its bytes. */
	struct byte_count **bytes;
	struct arena arena;
};

struct byte_count {
	uint64_t runs;	  /* how often the instruction that holds it ran */
	uint64_t entries; /* how many of those started a range here */
};

/* Chooses the module, and fails unless the run has all that `format` needs. */
[[nodiscard]] struct error *binary_counts_gather(const struct export_request *request,
						 const char *format, struct binary_counts *ret);
void binary_counts_free(struct binary_counts *counts);

/* The function at `at`, if that is in the module; else NULL. */
const struct function *binary_counts_function(const struct binary_counts *counts,
					      struct location at);
