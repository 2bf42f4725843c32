/*
 * Threads take turns to read a batch, digest their batches side by side, and then add them to the
 * tallies in the order in which they were read.
 */
#include "ingest/count/counts.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "ingest/count/stack_reader.h"

/* To sleep on a lock takes far longer than this one is held. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEFLY_HELD_MUTEX PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEFLY_HELD_MUTEX PTHREAD_MUTEX_INITIALIZER
#endif

/* Most waits are for a fraction of a batch, and so shorter than going to sleep and waking. */
enum { PATIENCE = 1000 };

struct counting {
	const struct ingest_options *options;
	struct counts *counts;
	struct decoders *decoders; /* by worker */
	int patience;		   /* tries before sleeping: none if threads outnumber processors */
	pthread_mutex_t
		classifying; /* guards `counts`, but for the tables that are added in turn */

	pthread_mutex_t reading; /* guards these three */
	struct recording *rec;
	struct error *error;
	bool ended;

	pthread_mutex_t adding;
	pthread_cond_t turn_passed;
	atomic_size_t batches_added;
};

struct tally *counts_tally(struct counts *counts, uint32_t event)
{
	vec_extend_to(&counts->tallies, (size_t)event + 1);
	if (!counts->tallies.items[event])
		counts->tallies.items[event] = xcalloc(1, sizeof(struct tally));
	return counts->tallies.items[event];
}

static void lock_soon(pthread_mutex_t *mutex, int patience)
{
	for (int i = 0; i < patience; i++) {
		if (pthread_mutex_trylock(mutex) == 0)
			return;
		sched_yield();
	}
	pthread_mutex_lock(mutex);
}

static struct sample_batch *read_batch(struct counting *counting, unsigned worker, bool *software)
{
	const struct ingest_options *options = counting->options;
	struct sample_batch *batch = NULL;
	lock_soon(&counting->reading, counting->patience);
	if (!counting->ended)
		counting->error = recording_next(counting->rec, worker, &batch);
	if (counting->error)
		batch = NULL;
	counting->ended = !batch;
	if (batch) {
		const struct recording_info *info = recording_info(counting->rec);
		*software = info->software;
		/* A stream has told where it was made by now, and no other thread has begun. */
		if (batch->number == 0)
			binary_finder_set_origin(counting->counts->classifier.modules.finder,
						 info->host, info->kernel_release);
		if (options->progress)
			options->progress(options->progress_context, info->bytes_read,
					  info->bytes_total);
	}
	pthread_mutex_unlock(&counting->reading);
	return batch;
}

/*
 * Adds the digests whose turn has come, and waits until at most `most_left` remain. A thread that
 * waited for each turn would be held to the pace of the slowest.
 */
static void add_in_turn(struct counting *counting, struct stack_reader *reader, size_t most_left)
{
	for (size_t turn, left; (left = stack_reader_digests(reader, &turn));) {
		if (left <= most_left && counting->batches_added != turn)
			return;
		for (int i = 0; i < counting->patience && counting->batches_added != turn; i++)
			sched_yield();
		lock_soon(&counting->adding, counting->patience);
		while (counting->batches_added != turn)
			pthread_cond_wait(&counting->turn_passed, &counting->adding);
		stack_reader_add_digest(reader);
		counting->batches_added++;
		pthread_cond_broadcast(&counting->turn_passed);
		pthread_mutex_unlock(&counting->adding);
	}
}

/*
 * The batch whose turn has come is never stranded. No thread waits with a batch in hand; and if
 * none has taken it, the thread that read it has taken no later one, so that thread does not wait.
 */
static void gather(void *context, size_t index, unsigned worker)
{
	(void)index;
	struct counting *counting = context;
	bool software = false;
	struct sample_batch *batch = read_batch(counting, worker, &software);
	if (!batch)
		return;
	struct stack_reader *reader = stack_reader_create(counting->counts, &counting->classifying,
							  &counting->decoders[worker]);
	for (; batch; batch = read_batch(counting, worker, &software)) {
		stack_reader_digest(reader, batch, software);
		sample_batch_release(batch);
		add_in_turn(counting, reader, MOST_DIGESTS - 1);
	}
	add_in_turn(counting, reader, 0);
	pthread_mutex_lock(&counting->adding);
	stack_reader_finish(reader);
	pthread_mutex_unlock(&counting->adding);
}

struct error *counts_gather(struct recording *rec, const struct ingest_options *options,
			    struct decoders *decoders, struct counts *counts)
{
	struct counting counting = {
		.options = options,
		.counts = counts,
		.decoders = decoders,
		.patience = options->threads <= parallel_processors() ? PATIENCE : 0,
		.rec = rec,
		.classifying = BRIEFLY_HELD_MUTEX,
		.reading = PTHREAD_MUTEX_INITIALIZER,
		.adding = PTHREAD_MUTEX_INITIALIZER,
		.turn_passed = PTHREAD_COND_INITIALIZER,
	};
	parallel_for(options->threads, options->threads, gather, &counting);
	classifier_close(&counts->classifier);
	vec_for_each(tally, &counts->tallies)
		if (*tally)
			tally_close(*tally);
	return counting.error;
}

void counts_free(struct counts *counts)
{
	vec_for_each(tally, &counts->tallies) {
		if (*tally)
			tally_free(*tally);
		free(*tally);
	}
	vec_free(&counts->tallies);
	classifier_free(&counts->classifier);
}
