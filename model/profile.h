/*
 * The model of a run: what its recordings counted. "Events" are sums of sample periods. Values of
 * the enums are stored: never change them.
 */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "model/code.h"

enum {
	CHAIN_MAX_RANGES = 12,
	/* Bucket 0 counts 1 cycle, bucket n up to 2^n cycles, and the last all that is longer. */
	CYCLE_BUCKETS = 12,
	CYCLES_SATURATED = 0xffff, /* where the count of one stack entry stops */
};

/* An instruction. Locations order by module, then address. */
struct location {
	uint32_t module; /* index in the run's modules */
	uint64_t address;
};

/* Cycles over those sightings that the hardware timed. With a count of 0 cycles are absent. */
struct timing {
	uint64_t count, sum, sum_of_squares;
};

/* What became of a taken branch. Where the first two are both 0, prediction is absent. */
struct outcomes {
	uint64_t predicted, mispredicted, aborted;
	/* As in perf: the target is in another 2 MiB area, or else in another 4 KiB page. */
	uint64_t cross_2m, cross_4k;
};

/* The samples whose IP was one instruction. */
struct spot {
	struct location at;
	uint64_t samples, events;
	float unchained; /* the part of `events` that went to no chain */
};

/* Straight-line code from a taken branch's target to the next taken branch. */
struct range {
	struct location start;
	uint64_t end;	       /* the address of that branch, in the same module */
	uint32_t instructions; /* 0 where the code is not known */
	enum branch_kind kind; /* of that branch */
	bool backward;	       /* it went to the same or a lower address, more often than not */
	uint64_t count;	       /* sightings */
	float events;	       /* of the samples that fell in it */
	struct timing cycles;
	uint32_t histogram[CYCLE_BUCKETS];
	struct outcomes outcomes; /* of that branch */
};

/* One path through the machine code. Paths with the same sites have the same id. */
struct chain {
	uint64_t id;
	const uint32_t *ranges; /* indices in the event's ranges, in execution order */
	uint32_t range_count;
	float events;
	uint64_t count; /* sightings */
	struct timing cycles;
};

/*
 * A node in a forest of recorded branch histories. A root is a sampled instruction, and a child is
 * the taken branch that came before its parent. A loop's repeats are folded into one pass. A node
 * counts all samples with its path, so what its children lack was pruned or ran out of stack.
 */
struct history_node {
	uint32_t parent;	  /* an earlier node, or NO_INDEX in a root */
	struct location from, to; /* in a root, both are the sampled instruction */
	enum branch_kind kind;	  /* BRANCH_NONE in a root */
	bool backward;
	uint64_t samples, events;
	uint64_t timed, cycles; /* how many of the samples timed this branch, and the sum */
	uint64_t iterations;	/* summed over the samples: passes of the loop it closes, else 1 */
	struct outcomes outcomes;
};

/* The sightings of one taken branch, in a range or not. */
struct taken_branch {
	struct location from, to;
	enum branch_kind kind;
	uint64_t count, mispredicted;
};

/*
 * A node in a tree of call stacks: a sampled instruction, or a call or tail call that was under
 * way. Its children are in the function that it called.
 */
struct call_stack_node {
	uint32_t parent;   /* an earlier node, or NO_INDEX where no caller is known */
	bool estimated;	   /* no stack showed that the parent called it */
	bool line_unknown; /* only the function is known, and `at` is its start */
	struct location at;
	uint64_t events; /* of the samples at this instruction, with these callers */
};

/* What tells who called the sampled code, poorest first. */
enum caller_source {
	CALLERS_NONE = 0,
	CALLERS_BRANCHES = 1,	    /* branch stacks alone, for which no call stacks are stored */
	CALLERS_FRAME_POINTERS = 2, /* call chains, as from -g */
	CALLERS_LBR = 3,	    /* --call-graph lbr */
	CALLERS_UNWOUND = 4,	    /* --call-graph dwarf */
};

enum stack_mode {
	STACKS_NONE = 0,       /* recorded without -b */
	STACKS_ALL = 1,	       /* every taken branch: the only mode with ranges and chains */
	STACKS_FILTERED = 2,   /* -j any_call, cond and the like */
	STACKS_CALL_STACK = 3, /* --call-graph lbr */
};

/* Why a stack entry or the range before it was left out. */
enum drop_reason {
	DROP_WRONG_PATH = 0,   /* speculated and never retired */
	DROP_DOUBLED = 1,      /* the hardware wrote an entry twice */
	DROP_UNMAPPED = 2,     /* an end is in no mapping, as a kernel address in a user's stack */
	DROP_NOT_STRAIGHT = 3, /* the code cannot run from the start to the end */
	DROP_INTERRUPTED = 4,  /* it ends in an interrupt, not in a branch instruction */
	DROP_UNDECODABLE = 5,
	DROP_NO_BRANCH = 6, /* a restarted instruction, an isb, or a branch that was not taken */
	DROP_REASON_COUNT
};

/* All taken branches of an event, those outside any range too. */
struct branch_totals {
	uint64_t by_kind[BRANCH_KIND_COUNT];
	uint64_t cond_backward; /* the part of by_kind[BRANCH_COND] that went backward */
	uint64_t cycles;	/* the sum: what perf's "Sampled Cycles%" is a share of */
	struct outcomes outcomes;
};

/* What one recording counted for one event. */
struct event_profile {
	const char *name;   /* as perf prints it, such as "cycles:u" */
	uint64_t period;    /* as asked of perf: one of these two is 0 */
	uint64_t frequency; /* in Hz */
	uint64_t samples, events;
	uint64_t branches; /* stack entries but the all-zero ones */
	enum stack_mode stack_mode;
	uint32_t stack_depth; /* the deepest seen */
	double unchained;     /* `events` less those of all chains */
	uint64_t dropped[DROP_REASON_COUNT];
	struct branch_totals taken;
	enum caller_source callers; /* of the call stacks */
	/* If it counts on one kind of core only, the name of its sum with the others; else NULL. */
	const char *whole_name;

	/* The tables. A run's header has the counts, with NULL for the pointers. */
	const struct spot *spots; /* by location */
	size_t spot_count;
	const struct range *ranges; /* by start, then end */
	size_t range_count;
	const struct chain *chains; /* by id, then ranges */
	size_t chain_count;
	const struct history_node *history; /* in preorder */
	size_t history_count;
	const struct taken_branch *taken_branches; /* by from, to and kind; none in format 1 */
	size_t taken_branch_count;
	const struct call_stack_node *call_stacks; /* if there are any, they hold all of `events` */
	size_t call_stack_count;
};

/* What is kept of one recording. Strings that are not known are "". */
struct profile {
	const char *path;
	uint64_t fingerprint; /* of its samples, whatever their order, container or filters */
	int64_t recorded_at;  /* seconds since 1970: perf's clock, else the file's time */
	const char *processor, *host, *command;
	bool software;		  /* made by `hsdb record --software` */
	uint64_t lost, throttled; /* records that the kernel lost, and times that it throttled */
	const struct event_profile *events; /* those with samples */
	size_t event_count;
};

struct meta {
	const char *key, *value;
};

struct run {
	const char *tag;	 /* for a recording that is queried in place, its path */
	uint64_t sequence;	 /* rises in the order of ingesting; 0 outside a database */
	int64_t ingested_at;	 /* seconds since 1970 */
	const struct meta *meta; /* by key; keys are distinct */
	size_t meta_count;
	const struct profile *profiles; /* the repeats, in the order ingested; at least one */
	size_t profile_count;
	const struct module *modules; /* in a header they have no functions or sources */
	size_t module_count;
	struct arena arena; /* holds all of the above */
};

/* A zeroed run. */
struct run *run_create(void);
void run_destroy(struct run *run);
DEFINE_CLEANUP(struct run *, run_destroy)

static inline int location_compare(const struct location *left, const struct location *right)
{
	if (left->module != right->module)
		return COMPARE(left->module, right->module);
	return COMPARE(left->address, right->address);
}

/* It rises with the location. Where it cannot tell them apart, as in the kernel, it ties. */
static inline uint64_t location_rank(struct location at)
{
	const uint64_t last_module = UINT16_MAX - 1, last_address = ((uint64_t)1 << 48) - 1;
	return at.module >= last_module ? last_module << 48
					: (uint64_t)at.module << 48 | MIN(at.address, last_address);
}

static inline uint64_t location_hash(uint64_t state, struct location at)
{
	return hash_mix(hash_mix(state, at.module), at.address);
}

static inline void timing_add(struct timing *into, const struct timing *more)
{
	into->count += more->count;
	into->sum += more->sum;
	into->sum_of_squares += more->sum_of_squares;
}

/* Buckets stop at their largest value. */
static inline void histogram_add(uint32_t into[CYCLE_BUCKETS], const uint32_t more[CYCLE_BUCKETS])
{
	for (size_t i = 0; i < CYCLE_BUCKETS; i++)
		into[i] += MIN(more[i], UINT32_MAX - into[i]);
}

static inline void outcomes_add(struct outcomes *into, const struct outcomes *more)
{
	into->predicted += more->predicted;
	into->mispredicted += more->mispredicted;
	into->aborted += more->aborted;
	into->cross_2m += more->cross_2m;
	into->cross_4k += more->cross_4k;
}

/* An event's `whole_name`: "cycles:P" for "cpu_atom/cycles/P". It is not stored. */
const char *event_whole_name(const char *name, struct arena *arena);

void range_add(struct range *into, const struct range *more);
/* Sorts them, and sums those that are the same branch. Returns how many remain. */
size_t taken_branches_fold(struct taken_branch *branches, size_t count);

void branch_totals_add(struct branch_totals *into, const struct branch_totals *more);

/* The mean, or NAN where cycles are absent. */
double timing_mean(const struct timing *timing);
/* Whether the hardware's counter may have stopped so often that the mean says only "at least". */
bool timing_is_lower_bound(const struct timing *timing);
/* The variance of one sighting, or NAN with fewer than two. */
double timing_variance(const struct timing *timing);
