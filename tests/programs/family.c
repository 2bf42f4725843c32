/* Spends processor time in a thread, in a forked child, and in a child that runs it again. */
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

/* By the thread's own clock, so that a busy machine gives as many samples as an idle one. */
static inline __attribute__((always_inline)) void spin(long milliseconds)
{
	struct timespec start, now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (unsigned i = 0; i < 200000; i++)
			sink += i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
		 milliseconds);
}

static __attribute__((noinline)) void *in_thread(void *unused)
{
	spin(21);
	return unused;
}

static __attribute__((noinline)) void in_child(void)
{
	spin(22);
}

static __attribute__((noinline)) void after_exec(void)
{
	spin(23);
}

static __attribute__((noinline)) void in_parent(void)
{
	spin(24);
}

/* usage: family COPY, where COPY is this program under another name */
int main(int argc, char **argv)
{
	if (argc < 2) {
		after_exec();
		return 0;
	}
	if (fork() == 0) {
		in_child();
		execl(argv[1], argv[1], (char *)NULL);
		_exit(1);
	}
	pthread_t thread;
	if (pthread_create(&thread, NULL, in_thread, NULL) != 0)
		return 1;
	in_parent();
	int status = 1;
	return pthread_join(thread, NULL) != 0 || wait(&status) < 0 || status != 0;
}
