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
	cpu_set_t allowed; /* the processors, if helpers start on only some of them */
};

unsigned parallel_processors(void)
{
	cpu_set_t allowed;
	return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
								   : 1;
}

unsigned parallel_default_threads(void)
{
	unsigned processors = parallel_processors();
	return MIN(processors, 4);
}

static void *take_part(void *argument)
{
	struct job *job = argument;
	unsigned worker = atomic_fetch_add(&job->next_worker, 1);
	for (size_t index; (index = atomic_fetch_add(&job->next_index, 1)) < job->count;)
		job->work(job->context, index, worker);
	return NULL;
}

static void *help(void *argument)
{
	const struct job *job = argument;
	if (CPU_COUNT(&job->allowed))
		sched_setaffinity(0, sizeof job->allowed, &job->allowed);
	return take_part(argument);
}

/* Linux may leave a new thread waiting behind its creator for longer than the whole job takes. */
static void start_elsewhere(pthread_attr_t *attributes, struct job *job)
{
	cpu_set_t allowed;
	int own = sched_getcpu();
	if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
	    CPU_COUNT(&allowed) < 2)
		return;
	job->allowed = allowed;
	CPU_CLR((size_t)own, &allowed);
	pthread_attr_setaffinity_np(attributes, sizeof allowed, &allowed);
}

void parallel_for(unsigned threads, size_t count,
		  void (*work)(void *context, size_t index, unsigned worker), void *context)
{
	struct job job = {.work = work, .context = context, .count = count};
	size_t wanted = MIN(threads, count), started = 0;
	AUTO_FREE pthread_t *helpers = xcalloc(wanted, sizeof *helpers);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	if (wanted > 1)
		start_elsewhere(&attributes, &job);
	while (started + 1 < wanted &&
	       pthread_create(&helpers[started], &attributes, help, &job) == 0)
		started++;
	pthread_attr_destroy(&attributes);
	take_part(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
