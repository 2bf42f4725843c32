/* The database: runs by tag, in LMDB. docs/format.md describes what is on disk. */
#pragma once

#include "base/error.h"
#include "model/function_total.h"
#include "model/profile.h"

enum store_access {
	STORE_READ,   /* every read sees one snapshot, until the store is closed */
	STORE_WRITE,  /* the database must exist; each change is one transaction */
	STORE_CREATE, /* as STORE_WRITE, but it is made if it is missing */
};

/* An open database. Use it from one thread at a time, and open one directory only once. */
struct store;

/* Whether `dir` holds a database, sound or not. */
bool store_exists(const char *dir);

[[nodiscard]] struct error *store_open(const char *dir, enum store_access access,
				       struct warnings *warnings, struct store **ret);
void store_close(struct store *store);
DEFINE_CLEANUP(struct store *, store_close)

/* Runs that are loaded from now on lack their call stacks and taken branches, to save time. */
void store_leave_out_calls(struct store *store);

/* Runs without their tables, functions or sources, in the order ingested. Starts zeroed. */
struct run_headers {
	VEC(struct run *) runs;
};

[[nodiscard]] struct error *store_headers(struct store *store, struct run_headers *ret);
void run_headers_free(struct run_headers *headers);

/* One such run, which the caller owns. */
[[nodiscard]] struct error *store_header(struct store *store, const char *tag, struct run **ret);

[[nodiscard]] struct error *store_has_run(struct store *store, const char *tag, bool *ret);

/*
 * Loads all of a run, which the caller owns and which outlives the store. Modules with equal keys
 * are one module, with the functions of all the recordings. The error for an unknown tag suggests
 * a known one.
 */
[[nodiscard]] struct error *store_load(struct store *store, const char *tag, struct run **ret);

struct load_request {
	const char *tag;
	/* For each event of each recording in turn, whether its tables are loaded; NULL for all. */
	const bool *events;
};

/* As store_load() for each request, but on several threads. It sets all of `ret`, or none. */
[[nodiscard]] struct error *store_load_several(struct store *store,
					       const struct load_request *requests, size_t count,
					       struct run **ret);
/* Fails as store_load() does for an unknown tag. */
[[nodiscard]] struct error *store_require_run(struct store *store, const char *tag);

/* One event of one recording of a run. */
struct event_ref {
	const struct run *header; /* from store_headers() */
	size_t profile, event;
};

/* The sum over the chains that have one id. All is 0 if there is none. */
struct chain_total {
	double events;
	uint64_t count;
	struct timing cycles;
};

/* Looks a chain up by its id, in microseconds, without loading the run. */
[[nodiscard]] struct error *store_chain_total(struct store *store, struct event_ref ref,
					      uint64_t id, struct chain_total *ret);

/* Gives all the event's chains, without their ranges, in `arena`. It loads no run either. */
[[nodiscard]] struct error *store_chain_counts(struct store *store, struct event_ref ref,
					       struct arena *arena, const struct chain **ret,
					       size_t *count);

typedef VEC(uint64_t) chain_id_vec;

/* Appends the event's chain ids from `low` to `high` inclusive, each once, in rising order. */
[[nodiscard]] struct error *store_chain_ids(struct store *store, struct event_ref ref, uint64_t low,
					    uint64_t high, chain_id_vec *ids);

/* Replaces `*totals`, by name hash and then module, without loading the run. */
[[nodiscard]] struct error *store_function_totals(struct store *store, struct event_ref ref,
						  function_total_vec *totals);

enum put_mode {
	PUT_NEW,     /* a tag that exists is an error */
	PUT_APPEND,  /* adds repeats, and makes the run if it is missing */
	PUT_REPLACE, /* the run keeps its place in the order */
};

struct put_request {
	const char *tag;
	enum put_mode mode;
	const struct meta *meta; /* in any order; the last value for a key wins */
	size_t meta_count;
	const struct run *const *parts; /* whose profiles become the run's recordings */
	size_t part_count;
	unsigned threads; /* that may encode and compress; 0 is 1 */
};

/* Fails, as store_put() would, for a tag that is not allowed or that PUT_NEW finds taken, and for a
 * `dir` without a parent. */
[[nodiscard]] struct error *store_check_tag(const char *dir, const char *tag, enum put_mode mode);

/* One transaction. A recording that the run would hold twice is an error. */
[[nodiscard]] struct error *store_put(struct store *store, const struct put_request *request);
