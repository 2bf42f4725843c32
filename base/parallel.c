/* Runs work on several threads. */
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/alloc.h"

/* As glibc's usual default. musl's is 128 KiB, and the demangler alone may need more. */
enum { STACK_SIZE = 8 << 20 };

struct job {
	void (*work)(void *context, size_t index, unsigned worker);
	void *context;
	size_t count;
	atomic_size_t next_index;
	atomic_uint next_worker;
	cpu_set_t allowed; /* the creator's processors, which helpers get back once they run */
	pthread_mutex_t starting; /* held until all have been moved off the creator's */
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
	struct job *job = argument;
	pthread_mutex_lock(&job->starting);
	pthread_mutex_unlock(&job->starting);
	if (CPU_COUNT(&job->allowed))
		sched_setaffinity(0, sizeof job->allowed, &job->allowed);
	return take_part(job);
}

/* Linux may leave a new thread waiting behind its creator for longer than the whole job takes. */
static void start_elsewhere(pthread_t helper, const struct job *job)
{
	cpu_set_t others = job->allowed;
	int own = sched_getcpu();
	if (own < 0 || CPU_COUNT(&others) < 2)
		return;
	CPU_CLR((size_t)own, &others);
	pthread_setaffinity_np(helper, sizeof others, &others);
}

/* Returns how many of the `wanted` could be started. */
static size_t start_helpers(struct job *job, pthread_t *helpers, size_t wanted)
{
	size_t started = 0;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sched_getaffinity(0, sizeof job->allowed, &job->allowed);
	pthread_mutex_lock(&job->starting);
	while (started < wanted && pthread_create(&helpers[started], &attributes, help, job) == 0)
		start_elsewhere(helpers[started++], job);
	pthread_mutex_unlock(&job->starting);
	pthread_attr_destroy(&attributes);
	return started;
}

void parallel_for(unsigned threads, size_t count,
		  void (*work)(void *context, size_t index, unsigned worker), void *context)
{
	struct job job = {work, context, count, .starting = PTHREAD_MUTEX_INITIALIZER};
	size_t wanted = MIN(threads, count);
	AUTO_FREE pthread_t *helpers = xcalloc(wanted, sizeof *helpers);
	size_t started = wanted > 1 ? start_helpers(&job, helpers, wanted - 1) : 0;
	take_part(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
