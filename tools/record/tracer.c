/* The life of the software recorder's tracing process. */
#ifdef __x86_64__

#include "tools/record/tracer.h"

#include <cpuid.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/record/attach.h"
#include "tools/record/launch.h"
#include "tools/record/sampler.h"
#include "tools/record/software.h"

/* A signal to the whole job reaches the command and hsdb within this time of each other. */
#define ECHO_TIME (200 * MILLISECOND)

/* Orders and deadlines are looked at after this many stops, however busy the program is. */
enum { STOPS_PER_TURN = 64 };

struct tracer {
	const struct record_job *job;
	struct relay *relay;
	int orders; /* -1 after their end */
	struct sampler sampler;
	pid_t pid;
	int status;
	uint64_t end;		     /* when to stop; 0 once it is time */
	uint64_t signalled_at[NSIG]; /* when the command last got each signal */
};

/* Handles the stops that are ready, and returns how many. */
static unsigned handle_stops(struct tracer *tracer)
{
	for (unsigned count = 0; count < STOPS_PER_TURN; count++) {
		int status;
		pid_t tid = waitpid(-1, &status, WNOHANG | __WALL);
		if (tid < 0 && errno == ECHILD)
			tracer->end = 0;
		if (tid <= 0)
			return count;
		int signal = sampler_handle(&tracer->sampler, tid, status);
		if (signal &&
		    threads_find(&tracer->sampler.threads, tid)->process->pid == tracer->pid)
			tracer->signalled_at[signal] = time_now();
		if (tid == tracer->pid && !WIFSTOPPED(status)) {
			tracer->status = status;
			tracer->end = 0;
		}
	}
	return STOPS_PER_TURN;
}

static void take_order(struct tracer *tracer)
{
	unsigned char signal;
	if (read(tracer->orders, &signal, 1) != 1)
		tracer->orders = -1;
	handle_stops(tracer);
	if (tracer->orders < 0 || !tracer->job->command)
		tracer->end = 0;
	else if (tracer->end && time_now() - tracer->signalled_at[signal % NSIG] > ECHO_TIME)
		kill(tracer->pid, signal);
}

/* Sleeps until a stop, an order or `deadline`. */
static void await(struct tracer *tracer, uint64_t deadline)
{
	struct pollfd ready[] = {{tracer->relay->fd, POLLIN, 0}, {tracer->orders, POLLIN, 0}};
	if (!poll_until(ready, ARRAY_COUNT(ready), deadline))
		return;
	bool shared;
	if (ready[0].revents)
		relay_take(tracer->relay, &shared);
	if (ready[1].revents)
		take_order(tracer);
}

static void trace(struct tracer *tracer)
{
	struct sampler *sampler = &tracer->sampler;
	while (time_now() < tracer->end) {
		/* A stop that is left over has no SIGCHLD of its own to end the sleep. */
		bool more = handle_stops(tracer) == STOPS_PER_TURN;
		uint64_t due = sampler_poll(sampler);
		await(tracer, more ? 0 : MIN(due, tracer->end));
	}
	sampler_wind_down(sampler);
	/* Stops that come after the first look are the program's own, and need no tracer. */
	for (bool idle = false; !idle;) {
		idle = sampler_is_idle(sampler);
		sampler_poll(sampler);
		while (handle_stops(tracer) == STOPS_PER_TURN)
			continue;
		idle = idle && sampler_is_idle(sampler);
		if (!idle)
			await(tracer, time_now() + MILLISECOND);
	}
}

/* Leaves the job's process group, and its signals, to the program and to hsdb. */
static void leave_the_job(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setpgid(0, 0);
	struct rlimit files;
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max; /* each thread's ticker has a descriptor */
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static struct error *open_writer(const struct record_job *job, struct traced_threads *threads)
{
	unsigned brand[13] = {0};
	for (size_t i = 0; i < 3; i++)
		__get_cpuid(0x80000002 + (unsigned)i, &brand[4 * i], &brand[4 * i + 1],
			    &brand[4 * i + 2], &brand[4 * i + 3]);
	char *processor = (char *)brand + strspn((char *)brand, " ");
	for (char *end = strchr(processor, '\0'); end > processor && end[-1] == ' ';)
		*--end = '\0';
	struct utsname system;
	bool named = uname(&system) == 0;
	struct perf_writer_options options = {
		.event_type = PERF_TYPE_SOFTWARE,
		.event_config = PERF_COUNT_SW_CPU_CLOCK,
		.event_name = "cpu-clock:u",
		.period = threads->period,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER |
				      PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_NO_FLAGS |
				      PERF_SAMPLE_BRANCH_NO_CYCLES,
		.has_callers = true,
		.software = true,
		.arch = "x86_64",
		.processor = processor,
		.host = named ? system.nodename : NULL,
		.kernel_release = named ? system.release : NULL,
		.command = job->command,
	};
	return perf_writer_open(job->output, &options, &threads->writer);
}

static struct error *trace_command(struct tracer *tracer)
{
	const struct record_job *job = tracer->job;
	struct launch launch;
	TRY(launch_prepare(job->command, tracer->relay, &launch));
	leave_the_job();
	tracer->pid = launch.pid;
	TRY(attach_child(launch.pid, job->command[0]));
	TRY(open_writer(job, &tracer->sampler.threads));
	launch_release(&launch);
	trace(tracer);
	return launch_failure(&launch, job->command[0]);
}

static struct error *trace_process(struct tracer *tracer)
{
	const struct record_job *job = tracer->job;
	leave_the_job();
	tracer->pid = job->pid;
	AUTO_FREE pid_vec tids = {0};
	TRY(attach_process(job->pid, &tids));
	TRY(open_writer(job, &tracer->sampler.threads));
	vec_for_each(tid, &tids)
		threads_add(&tracer->sampler.threads, *tid);
	if (job->duration > 0)
		tracer->end = time_after(job->duration);
	trace(tracer);
	tracer->status = 0;
	return NULL;
}

struct error *tracer_run(const struct record_job *job, struct relay *relay, int orders,
			 struct warnings *warnings, struct record_outcome *ret)
{
	struct tracer tracer = {.job = job, .relay = relay, .orders = orders, .end = NEVER};
	struct sampler *sampler = &tracer.sampler;
	sampler->depth = job->depth;
	sampler->threads.warnings = warnings;
	uint64_t usual = job->command ? COMMAND_FREQUENCY : ATTACHED_FREQUENCY;
	sampler->threads.period = SECOND / (job->frequency ? job->frequency : usual);

	struct error *error = job->command ? trace_command(&tracer) : trace_process(&tracer);
	if (!error)
		error = perf_writer_finish(sampler->threads.writer);
	if (sampler->lookahead.memory.refused)
		warnings_add(
			warnings,
			"%s: a process's memory may not be read, so its samples have no branch "
			"stacks; if it is not dumpable, record as root, and in a sandbox allow "
			"process_vm_readv",
			job->output);
	*ret = (struct record_outcome){.status = tracer.status,
				       .samples = sampler->samples,
				       .branches = sampler->branches};
	perf_writer_close(sampler->threads.writer);
	sampler_free(sampler);
	return error;
}

#endif
