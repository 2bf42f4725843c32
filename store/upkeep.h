/* Removing, renaming, merging, verifying and compacting. Each change is one transaction. */
#pragma once

#include "store/store.h"

/* Also frees the records that no other run uses. An unknown tag is an error. */
[[nodiscard]] struct error *store_remove(struct store *store, const char *const *tags,
					 size_t count);

[[nodiscard]] struct error *store_rename(struct store *store, const char *from, const char *to);

/* Puts these distinct runs in this order, in the places that they hold. No other run moves. */
[[nodiscard]] struct error *store_reorder(struct store *store, const char *const *tags,
					  size_t count);

struct compaction {
	uint64_t before, after; /* the size of the file */
};

/* Writers wait while it copies, and readers while it swaps the files. */
[[nodiscard]] struct error *store_compact(const char *dir, struct warnings *warnings,
					  struct compaction *ret);

enum run_health {
	RUN_SOUND,
	RUN_RECOVERABLE, /* queries fail, but all its records are in the file for store_merge() */
	RUN_LOST,
};

struct checked_run {
	const char *tag;
	enum run_health health;
	const char *problem; /* the first one met; NULL if it is sound */
};

/* Starts zeroed. */
struct verification {
	VEC(struct checked_run) runs; /* in the order ingested */
	const char *problem;	      /* with the file as a whole, or NULL */
	/* The list of runs was pieced together from free pages, so it may be out of date. */
	bool list_recovered;
	struct arena arena;
};

/* Decodes every record and checks every page. Damage is a result here, not an error. */
[[nodiscard]] struct error *store_verify(const char *dir, struct verification *ret);
void verification_free(struct verification *verification);

enum merge_action { MERGE_ADDED, MERGE_APPENDED, MERGE_REPLACED, MERGE_LOST };

struct merged_run {
	const char *tag;
	const char *source; /* borrowed from the request */
	enum merge_action action;
	size_t recordings; /* brought in */
	size_t repeats;	   /* left out, since the run had them already */
};

/* Starts zeroed. */
struct merge_result {
	VEC(struct merged_run) runs;
	struct arena arena;
};

struct merge_request {
	const char *into; /* made if it is missing */
	const char *const *sources;
	size_t source_count;
	enum put_mode mode; /* for a tag that is taken */
};

/* Copies runs, and never writes to a source. Runs that are lost get a warning. */
[[nodiscard]] struct error *store_merge(const struct merge_request *request,
					struct warnings *warnings, struct merge_result *ret);
void merge_result_free(struct merge_result *result);
