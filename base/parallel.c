/* Runs work on several threads. */
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/alloc.h"

struct job {
	void (*work)(void *context, size_t index, unsigned worker);
	void *context;
	size_t count;
	atomic_size_t next_index;
	atomic_uint next_worker;
};

unsigned parallel_processors(void)
{
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
								   : 1;
}

static void *take_part(void *argument)
{
	struct job *job = argument;
	unsigned worker = atomic_fetch_add(&job->next_worker, 1);
	for (size_t index; (index = atomic_fetch_add(&job->next_index, 1)) < job->count;)
		job->work(job->context, index, worker);
	return NULL;
}

void parallel_for(unsigned threads, size_t count,
		  void (*work)(void *context, size_t index, unsigned worker), void *context)
{
	struct job job = {.work = work, .context = context, .count = count};
	size_t wanted = MIN(threads, count), started = 0;
	AUTO_FREE pthread_t *helpers = xcalloc(wanted, sizeof *helpers);
	while (started + 1 < wanted &&
	       pthread_create(&helpers[started], NULL, take_part, &job) == 0)
		started++;
	take_part(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
