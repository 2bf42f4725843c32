/* The threads under trace, and the records of their births, names and ends. */
#ifdef __x86_64__

#include "tools/record/threads.h"

#include <string.h>

static size_t position_of(const struct traced_threads *threads, pid_t tid)
{
	size_t at = 0;
	while (at < threads->all.count && threads->all.items[at]->tid != tid)
		at++;
	return at;
}

struct traced_thread *threads_find(const struct traced_threads *threads, pid_t tid)
{
	size_t at = position_of(threads, tid);
	return at < threads->all.count ? threads->all.items[at] : NULL;
}

struct perf_origin origin_of(const struct traced_thread *thread)
{
	return (struct perf_origin){thread->process->pid, thread->tid, time_now()};
}

static pid_t status_id(pid_t tid, const char *key)
{
	pid_t id = (pid_t)proc_status(tid, key, 10);
	return id ? id : tid;
}

static struct traced_process *join_process(struct traced_threads *threads, pid_t pid)
{
	struct traced_process *process = NULL;
	vec_for_each(other, &threads->all)
		if ((*other)->process->pid == pid)
			process = (*other)->process;
	if (!process)
		process = xcalloc(1, sizeof *process);
	process->pid = pid;
	process->code.writer = threads->writer;
	process->threads++;
	return process;
}

/* The SIGSTOP of a tick would discard a SIGCONT on its way to the handler. */
static bool handles_sigcont(const struct thread_status *status)
{
	return status->caught_signals & signal_bit(SIGCONT);
}

static void write_name(struct traced_threads *threads, struct traced_thread *thread,
		       const struct thread_status *status, bool exec)
{
	memcpy(thread->name, status->name, strlen(status->name) + 1);
	perf_writer_comm(threads->writer, origin_of(thread), thread->name, exec);
}

static void open_ticker(struct traced_threads *threads, struct traced_thread *thread)
{
	struct thread_status status;
	bool may_stop = !proc_thread_status(thread->tid, &status) || !handles_sigcont(&status);
	thread->ticker = ticker_open(thread->tid, threads->period, may_stop);
	if (thread->ticker.lacks_resources)
		warnings_add(
			threads->warnings,
			"the program has more threads than the limits on open files and locked "
			"memory allow clocks for, so later ones may get too few hits; raise "
			"`ulimit -Hn`");
}

static struct traced_thread *create(struct traced_threads *threads, pid_t pid, pid_t tid)
{
	struct traced_thread *thread = xcalloc(1, sizeof *thread);
	thread->tid = tid;
	thread->process = join_process(threads, pid);
	thread->breakpoint_deadline = NEVER;
	open_ticker(threads, thread);
	vec_push(&threads->all, thread);
	return thread;
}

static void destroy(struct traced_threads *threads, pid_t tid)
{
	size_t at = position_of(threads, tid);
	if (at == threads->all.count)
		return;
	struct traced_thread *thread = threads->all.items[at];
	threads->all.items[at] = threads->all.items[--threads->all.count];
	if (!--thread->process->threads) {
		process_code_free(&thread->process->code);
		free(thread->process);
	}
	ticker_close(&thread->ticker);
	vec_free(&thread->sample.branches);
	vec_free(&thread->callers);
	free(thread);
}

struct traced_thread *threads_add(struct traced_threads *threads, pid_t tid)
{
	pid_t pid = status_id(tid, "Tgid"), parent = pid == tid ? status_id(tid, "PPid") : pid;
	struct traced_thread *thread = create(threads, pid, tid);
	perf_writer_fork(threads->writer, origin_of(thread), parent, parent);
	return thread;
}

struct traced_thread *threads_exec(struct traced_threads *threads, pid_t former, pid_t pid)
{
	destroy(threads, former);
	destroy(threads, pid);
	struct traced_thread *thread = create(threads, pid, pid);
	process_code_free(&thread->process->code);
	struct thread_status status;
	if (proc_thread_status(pid, &status))
		write_name(threads, thread, &status, true);
	return thread;
}

void threads_note_status(struct traced_threads *threads, struct traced_thread *thread)
{
	struct thread_status status;
	if (!proc_thread_status(thread->tid, &status))
		return;
	if (strcmp(status.name, thread->name) != 0)
		write_name(threads, thread, &status, false);
	if (!handles_sigcont(&status) || ticker_is_polled(&thread->ticker))
		return;
	vec_for_each(other, &threads->all) {
		if ((*other)->process != thread->process)
			continue;
		ticker_close(&(*other)->ticker);
		open_ticker(threads, *other);
	}
}

void threads_remove(struct traced_threads *threads, pid_t tid)
{
	const struct traced_thread *thread = threads_find(threads, tid);
	if (thread)
		perf_writer_exit(threads->writer, origin_of(thread));
	destroy(threads, tid);
}

void threads_free(struct traced_threads *threads)
{
	while (threads->all.count)
		destroy(threads, threads->all.items[0]->tid);
	vec_free(&threads->all);
}

#endif
