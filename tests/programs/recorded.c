/*
 * What the tests of `hsdb record` run: `recorded SCENE [ARG...]`. Each scene checks that it was
 * not disturbed, and otherwise says how and exits with 1. Work is measured in CPU time, so that
 * the number of samples does not depend on the machine or its load.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef ITERATIONS
#define ITERATIONS 100000
#endif
#define NOINLINE __attribute__((noinline))
#define CHECK(condition)                                                                           \
	((condition) ? (void)0                                                                     \
		     : (void)(fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static volatile unsigned sink;
static volatile double limit = 0.5;
static volatile sig_atomic_t caught;

static long cpu_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

NOINLINE static void leaf(unsigned value)
{
	sink = value;
}

NOINLINE static void integers(void)
{
	for (unsigned i = 0; i < ITERATIONS; i++)
		leaf(i);
}

/* The emulator cannot foresee this branch, so the recorder needs a breakpoint. */
NOINLINE static void fractions(void)
{
	for (unsigned i = 0; i < ITERATIONS; i++)
		if ((i & 3) * 0.25 > limit)
			leaf(i);
}

static void spend(long milliseconds, void (*work)(void))
{
	for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
		work();
}

static void expect_success(pid_t child)
{
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *busy_thread(void *name)
{
	pthread_setname_np(pthread_self(), name);
	spend(60, integers);
	return NULL;
}

static void *sleeping_thread(void *fd)
{
	CHECK(poll(&(struct pollfd){*(int *)fd, POLLIN, 0}, 1, -1) == 1);
	return NULL;
}

static void threads(void)
{
	int ends[2];
	pthread_t first, second, sleeper;
	CHECK(!pipe(ends) && !pthread_create(&sleeper, NULL, sleeping_thread, ends));
	CHECK(!pthread_create(&first, NULL, busy_thread, "first"));
	CHECK(!pthread_create(&second, NULL, busy_thread, "second"));
	pthread_setname_np(sleeper, "sleeper");
	CHECK(!pthread_join(first, NULL) && !pthread_join(second, NULL));
	CHECK(!close(ends[1]) && !pthread_join(sleeper, NULL));
}

static void *exec_thread(void *program)
{
	execl(program, program, "integers", NULL);
	_exit(1);
}

/* Runs `programs[0]` by vfork, and becomes `programs[1]` from a second thread. */
static void family(char **programs)
{
	pid_t child = fork();
	if (child == 0) {
		busy_thread("forked");
		_exit(0);
	}
	expect_success(child);
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
	child = vfork();
	if (child == 0) {
		execl(programs[0], programs[0], "integers", NULL);
		_exit(1);
	}
	expect_success(child);
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, exec_thread, programs[1]));
	pause();
}

void plugin(void);

void plugin(void)
{
	spend(50, integers);
}

/* One after the other, and so as a rule at one address. */
static void plugins(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		CHECK(library);
		((void (*)(void))dlsym(library, "plugin"))();
		dlclose(library);
	}
}

static void count_signal(int number)
{
	(void)number;
	caught++;
}

/* Signals arrive, and the program's own arrangements for SIGTRAP survive breakpoints. */
static void signals(void)
{
	sigset_t all, now;
	signal(SIGTRAP, count_signal);
	signal(SIGUSR1, count_signal);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	spend(20, fractions);
	CHECK(!sigpending(&now) && sigisemptyset(&now));
	sigprocmask(SIG_UNBLOCK, &all, &now);
	CHECK(sigismember(&now, SIGTRAP));
	CHECK(!raise(SIGTRAP) && !raise(SIGUSR1) && caught == 2);
	signal(SIGTRAP, SIG_IGN);
	spend(10, fractions);
	CHECK(signal(SIGTRAP, SIG_DFL) == SIG_IGN);
}

/* A child that stops itself stays stopped, and its parent is told. */
static void stops(void)
{
	int ends[2], status;
	CHECK(!pipe(ends));
	pid_t child = fork();
	if (child == 0)
		_exit(raise(SIGSTOP) || write(ends[1], "", 1) != 1);
	CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	CHECK(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 50) == 0);
	kill(child, SIGCONT);
	expect_success(child);
}

static int answers[2];

static void answer(int number)
{
	(void)number;
	if (write(answers[1], "", 1) != 1)
		_exit(1);
}

static void *endless_thread(void *unused)
{
	while (!caught)
		integers();
	return unused;
}

/* A child sends SIGCONT again and again, and waits for the handler each time. */
static void continues(void)
{
	pthread_t threads[2];
	CHECK(!pipe(answers));
	signal(SIGCONT, answer);
	pid_t child = fork();
	for (int i = 0; child == 0 && i < 1000; i++) {
		char byte;
		usleep(200);
		kill(getppid(), SIGCONT);
		CHECK(poll(&(struct pollfd){answers[0], POLLIN, 0}, 1, 20000) == 1);
		CHECK(read(answers[0], &byte, 1) == 1);
	}
	if (child == 0)
		_exit(0);
	for (size_t i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, endless_thread, NULL));
	expect_success(child);
}

enum { CROWD = 400 };
static pthread_barrier_t crowd_done;

static inline __attribute__((always_inline)) void work_briefly(unsigned step)
{
	for (long end = cpu_milliseconds() + 1; cpu_milliseconds() < end;)
		for (unsigned i = 0; i < ITERATIONS; i++)
			sink += step;
	pthread_barrier_wait(&crowd_done);
}

static void *early(void *unused)
{
	work_briefly(1);
	return unused;
}

static void *late(void *unused)
{
	work_briefly(3);
	return unused;
}

/* Many threads that live at once, and all do the same amount of work. */
static void crowd(void)
{
	pthread_t thread;
	pthread_barrier_init(&crowd_done, NULL, CROWD + 1);
	for (int i = 0; i < CROWD; i++)
		CHECK(!pthread_create(&thread, NULL, i < CROWD / 2 ? early : late, NULL));
	pthread_barrier_wait(&crowd_done);
}

/* As a JIT compiler does: it maps a page of code, runs it, and goes on to the next. */
static void pieces(void)
{
	/* again: dec %edi; jne again; ret */
	static const unsigned char loop[] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};
	size_t size = (size_t)getpagesize();
	for (int i = 0; i < 300; i++) {
		/* The second page keeps the kernel from joining it to its neighbour. */
		void *page = mmap(NULL, 2 * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		CHECK(page != MAP_FAILED);
		memcpy(page, loop, sizeof loop);
		CHECK(!mprotect(page, size, PROT_READ | PROT_EXEC));
		((void (*)(int))page)(10 * ITERATIONS);
	}
}

static int compare_slowly(const void *left, const void *right)
{
	for (unsigned i = 0; i < 100; i++)
		sink = i;
	return *(const char *)left - *(const char *)right;
}

static void sort_in_handler(int number)
{
	char bytes[100000];
	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = (char)(i * (size_t)number % 101);
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): raise() picks a safe moment
	qsort(bytes, sizeof bytes, 1, compare_slowly);
}

static void nested(void)
{
	signal(SIGUSR1, sort_in_handler);
	CHECK(!raise(SIGUSR1));
}

enum { TRANSFER = 1 << 20, TRANSFERS = 20 };

static void drain(int fd, const char *expected)
{
	static char part[1 << 15];
	size_t total = 0;
	for (ssize_t size; (size = read(fd, part, sizeof part)) > 0; total += (size_t)size) {
		CHECK(part[0] == expected[total % TRANSFER]);
		kill(getppid(), SIGWINCH);
	}
	_exit(total != (size_t)2 * TRANSFERS * TRANSFER);
}

/* Calls that a stop or an ignored signal could cut short. */
static void calls(void)
{
	static char bytes[TRANSFER], zeros[TRANSFER];
	for (size_t i = 0; i < TRANSFER; i++)
		bytes[i] = (char)(i % 251);
	int ends[2], poller = epoll_create1(0), zero = open("/dev/zero", O_RDONLY);
	CHECK(!pipe(ends));
	pid_t child = fork();
	close(ends[child == 0]);
	if (child == 0)
		drain(ends[0], bytes);
	struct iovec pieces[] = {{bytes, 100000}, {bytes + 100000, TRANSFER - 100000}};
	for (int i = 0; i < TRANSFERS; i++) {
		CHECK(write(ends[1], bytes, TRANSFER) == TRANSFER);
		CHECK(writev(ends[1], pieces, 2) == TRANSFER);
		CHECK(read(zero, zeros, TRANSFER) == TRANSFER);
		CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
	}
	close(ends[1]);
	CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 20) == 0);
	expect_success(child);

	/* A signal that is handled still interrupts. */
	signal(SIGALRM, count_signal);
	ualarm(5000, 5000);
	CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR);
	ualarm(0, 0);
}

/* Makes the file "ready" once it has worked a while, and works on until "enough" exists. */
static void serve(void)
{
	int ends[2];
	pthread_t sleeper;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	CHECK(!pipe(ends) && !pthread_create(&sleeper, NULL, sleeping_thread, ends));
	spend(20, fractions);
	FILE *ready = fopen("ready", "w");
	CHECK(ready && fprintf(ready, "%d\n", getpid()) > 0 && !fclose(ready));
	while (access("enough", F_OK) && !access("ready", F_OK))
		fractions();
	CHECK(!close(ends[1]) && !pthread_join(sleeper, NULL) && !unlink("ready"));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {{"threads", threads},	{"signals", signals}, {"stops", stops},
		      {"calls", calls},		{"serve", serve},     {"integers", plugin},
		      {"continues", continues}, {"crowd", crowd},     {"pieces", pieces},
		      {"nested", nested}};
	CHECK(argc >= 2);
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].play();
	if (!strcmp(argv[1], "fractions"))
		spend(30, fractions);
	if (!strcmp(argv[1], "family"))
		family(argv + 2);
	if (!strcmp(argv[1], "plugins"))
		plugins(argv + 2);
	return 0;
}
