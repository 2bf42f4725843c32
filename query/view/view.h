/* One event of one run, summed over its recordings: what every query starts from. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* A row's part in one recording. */
struct repeat {
	double events;
	struct timing cycles; /* a function has none */
};

/* How hot a chain, block or function is. */
struct amount {
	double events;
	double hits;	/* percent of the run's events */
	double samples; /* for chains and blocks, `events` in mean periods */
	uint64_t count; /* sightings; 0 for a function */
	struct timing cycles;
	const struct repeat *repeats; /* one per recording of the view */
};

/* Chains or blocks of one view that stand in one row, and their total. */
struct members {
	const uint32_t *indices; /* in the view's table, hottest first */
	size_t count;		 /* 0 if the run has none */
	struct amount amount;
};

/* A range. The command line calls it a block, as perf does. */
struct view_block {
	struct range range; /* summed over the recordings */
	struct amount amount;
	const struct module *module;
	const struct function *function; /* that holds the start, or NULL */
	const struct function
		*end_function; /* that holds the end, or NULL; nearly always the same */
	const struct frame *start_site, *end_site; /* or NULL */
	double sampled_cycles; /* percent of the cycles of all stack entries, or NAN */
};

/* One way in which a chain was compiled. */
struct view_path {
	const uint32_t *blocks; /* indices in the view's blocks, in execution order */
	uint32_t block_count;
	double events;
	uint64_t count;
};

struct view_chain {
	uint64_t id;
	struct amount amount;
	const struct view_path *paths; /* hottest first; at least one */
	size_t path_count;
};

struct view_spot {
	struct spot spot; /* summed over the recordings */
	const struct module *module;
	const struct function *function; /* or NULL */
	uint32_t row;			 /* index in the view's functions */
};

/* The code of one symbol name in the modules of one name. */
struct view_function {
	const char *dso;
	const char *symbol;  /* NULL for all of the module's code that has none */
	const char *display; /* "[unknown]" then */
	struct amount amount;
	double unchained; /* the events that went to no chain */
	/* The first of them. `function` is NULL where `symbol` is. */
	const struct module *module;
	const struct function *function;
};

struct view {
	const struct run *run;
	const char *event;  /* its name in the first recording that has it */
	bool counts_cycles; /* so that executions = events / cycles */
	/* The recordings that have the event, and their counts for it. At least one. */
	const struct profile *const *profiles;
	const struct event_profile *const *recordings;
	size_t recording_count;

	uint64_t samples, events;
	double unchained;	    /* percent of `events` */
	enum stack_mode stack_mode; /* STACKS_ALL if any recording has it */
	bool has_cycles;
	struct branch_totals taken;

	const struct view_spot *spots; /* by location */
	size_t spot_count;
	const struct view_block *blocks; /* by start, then end */
	size_t block_count;
	const struct view_chain *chains; /* by id, which is distinct */
	size_t chain_count;
	const struct view_function *functions; /* by dso, then symbol */
	size_t function_count;
	struct arena arena;
};

/* `event` is chosen as by event_choose(). The view borrows the run. The caller owns `*ret`. */
[[nodiscard]] struct error *view_create(const struct run *run, const char *event,
					struct view **ret);

struct view_request {
	const struct run *run;
	const char *event;
};

/* As view_create() for each request, but on several threads. It sets all of `ret`, or none. */
[[nodiscard]] struct error *view_create_several(const struct view_request *requests, size_t count,
						struct view **ret);

/* A view without tables, for which a header is enough; or NULL if the run lacks the event. */
struct view *view_create_bare(const struct run *run, const char *event);

void view_destroy(struct view *view);
DEFINE_CLEANUP(struct view *, view_destroy)

/* Fails, saying how to record one, unless the view has branch stacks that give chains. */
[[nodiscard]] struct error *view_require_chains(const struct view *view);

/* The index of a chain, or NO_INDEX. */
uint32_t view_find_chain(const struct view *view, uint64_t id);
/* The index of the first block that starts at or after `start`; the count if there is none. */
size_t view_blocks_from(const struct view *view, struct location start);

/*
 * Adds `more` to `*into`, which starts zeroed. After the first addition it borrows the repeats of
 * `more`; later sums are made in `arena`.
 */
void amount_add(const struct view *view, struct arena *arena, struct amount *into,
		const struct amount *more);

/* events / cycles, or NAN unless the view counts cycles and they were timed in full. */
double amount_executions(const struct view *view, const struct amount *amount);
