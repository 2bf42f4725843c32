/* The memory behind a batch of samples, and a pool that uses it again. */
#pragma once

#include <stdatomic.h>

#include "ingest/maps/tasks.h"
#include "ingest/perf/filter.h"

/* What a sample's space and name are looked up by. */
struct sample_origin {
	uint64_t time;
	uint64_t space_id; /* 0 until it is looked up */
	int32_t pid, tid;
};

struct batch {
	struct sample_batch view; /* first, so that one pointer serves for both */
	struct batch_pool *pool;
	struct batch *next; /* in whichever list has it */
	struct record_block block;
	VEC(struct sample) samples;
	VEC(struct sample_origin) origins; /* one for each sample */
	VEC(struct space) spaces;
	struct arena callers; /* of the samples */
	uint64_t latest;      /* the time of the newest sample */
	unsigned thread;      /* that read it */
};

enum { MOST_SPARE_BATCHES = 2 };

struct spare_batches {
	struct batch *items[MOST_SPARE_BATCHES];
	size_t count;
};

/* Starts zeroed. All is for the reader's thread, but sample_batch_release() adds to `released`. */
struct batch_pool {
	_Atomic(struct batch *) released;
	VEC(struct spare_batches) spare; /* by thread */
	struct map space_indices;
};

/* An empty batch that no other thread has filled. It goes back by sample_batch_release(). */
struct batch *batch_pool_take(struct batch_pool *pool, unsigned thread);

/* Frees the batches that are not in use. */
void batch_pool_trim(struct batch_pool *pool);

/* Every batch must have been released. */
void batch_pool_free(struct batch_pool *pool);

static inline void batch_add(struct batch *batch, struct sample sample, struct sample_origin origin)
{
	vec_push(&batch->samples, sample);
	vec_push(&batch->origins, origin);
	batch->latest = MAX(batch->latest, origin.time);
}

/* The memory that it has in use. */
size_t batch_size(const struct batch *batch);

/*
 * Once `tasks` is past all the samples: drops those of threads that `filter` rejects by name, gives
 * the others their spaces, and fills in the view. Returns how many were dropped.
 */
size_t batch_finish(struct batch *batch, const struct tasks *tasks, const struct filter *filter,
		    struct space_log *log);
