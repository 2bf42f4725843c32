/* Decides when a thread is due for a sample. */
#include "tools/record/ticker.h"

#include <assert.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "tools/record/proc.h"

static int open_event(pid_t tid, uint64_t period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attr,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) ||
			fcntl(fd, F_SETSIG, SIGSTOP) || fcntl(fd, F_SETFL, O_ASYNC)))
		close_fd(&fd);
	return fd;
}

/*
 * Half a period to one and a half, so that samples cannot keep step with a loop. The first is up to
 * one period, so that a short thread has its fair chance.
 */
static uint64_t next_interval(struct ticker *ticker)
{
	uint64_t least = ticker->ticks ? ticker->period / 2 : 1;
	uint64_t random = hash_mix(hash_mix(0, (uint64_t)ticker->tid), ticker->ticks++);
	return least + random % ticker->period;
}

/* A mapping keeps an event going after its descriptor is closed, though nothing can adjust it. */
static void hold_by_mapping(struct ticker *ticker)
{
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, ticker->fd, 0);
	ticker->lacks_resources = page == MAP_FAILED;
	if (page != MAP_FAILED) {
		ticker->page = page;
		ioctl(ticker->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	close_fd(&ticker->fd);
}

struct ticker ticker_open(pid_t tid, uint64_t period, bool may_stop)
{
	struct ticker ticker = {.tid = tid,
				.fd = period && may_stop ? open_event(tid, period) : -1,
				.period = period,
				.due = NEVER,
				.paused = true};
	if (ticker.fd >= 0 && descriptors_left(ticker.fd) < SPARE_DESCRIPTORS)
		hold_by_mapping(&ticker);
	ticker_start(&ticker);
	return ticker;
}

void ticker_start(struct ticker *ticker)
{
	if (!ticker->period || ticker->page)
		return;
	uint64_t interval = next_interval(ticker);
	if (ticker->fd >= 0) {
		ioctl(ticker->fd, PERF_EVENT_IOC_PERIOD, &interval);
		if (ticker->paused)
			ioctl(ticker->fd, PERF_EVENT_IOC_ENABLE, 0);
		ticker->paused = false;
		return;
	}
	if (!ticker->cpu_time)
		ticker->cpu_time = proc_cpu_use(ticker->tid).nanoseconds;
	ticker->due = time_now() + interval;
}

void ticker_pause(struct ticker *ticker)
{
	if (ticker->fd >= 0 && !ticker->paused)
		ioctl(ticker->fd, PERF_EVENT_IOC_DISABLE, 0);
	ticker->paused = true;
}

void ticker_note_stop(struct ticker *ticker)
{
	if (ticker_is_polled(ticker) && ticker->period)
		ticker->turns = proc_cpu_use(ticker->tid).turns;
}

bool ticker_poll(struct ticker *ticker)
{
	assert(ticker_is_polled(ticker));
	struct thread_status status;
	bool running = proc_thread_status(ticker->tid, &status) && status.state == 'R';
	/* One that has not had a turn since its last stop would be sampled where it waits. */
	if (running && ticker->turns)
		running = proc_cpu_use(ticker->tid).turns != ticker->turns;
	ticker->due = running ? NEVER : time_now() + next_interval(ticker);
	return running;
}

uint64_t ticker_weight(struct ticker *ticker, bool in_kernel)
{
	uint64_t now = ticker_is_polled(ticker) ? proc_cpu_use(ticker->tid).nanoseconds : 0;
	uint64_t weight = ticker->period;
	if (now) {
		weight = now - ticker->cpu_time;
		/* It has been waiting for a processor, and may still be where it was last seen. */
		if (weight < ticker->period / 4)
			return 0;
	}
	ticker->cpu_time = 0;
	return in_kernel ? 0 : weight;
}

bool is_tick(const siginfo_t *info)
{
	return info->si_signo == SIGSTOP && info->si_code >= POLL_IN && info->si_code <= POLL_HUP;
}

void ticker_close(struct ticker *ticker)
{
	close_fd(&ticker->fd);
	if (ticker->page)
		munmap(ticker->page, (size_t)getpagesize());
	*ticker = (struct ticker){.tid = ticker->tid, .fd = -1, .due = NEVER};
}
