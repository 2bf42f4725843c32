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

static struct perf_origin origin_of(const struct traced_thread *thread)
{
	return (struct perf_origin){thread->process->pid, thread->tid, time_now()};
}

static pid_t status_id(pid_t tid, const char *key)
{
	uint64_t id;
	return proc_status(tid, key, 10, &id) ? (pid_t)id : tid;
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
	process->threads++;
	return process;
}

static void write_name(struct traced_threads *threads, struct traced_thread *thread, bool exec)
{
	struct thread_status status;
	if (!proc_thread_status(thread->tid, &status) ||
	    (!exec && !strcmp(status.name, thread->name)))
		return;
	memcpy(thread->name, status.name, strlen(status.name) + 1);
	perf_writer_comm(threads->writer, origin_of(thread), thread->name, exec);
}

static struct traced_thread *create(struct traced_threads *threads, pid_t pid, pid_t tid)
{
	struct traced_thread *thread = xcalloc(1, sizeof *thread);
	thread->tid = tid;
	thread->process = join_process(threads, pid);
	thread->burst_deadline = NEVER;
	thread->ticker = ticker_open(tid, threads->period);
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
	vec_free(&thread->burst.branches);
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
	write_name(threads, thread, true);
	return thread;
}

struct perf_origin threads_note_name(struct traced_threads *threads, struct traced_thread *thread)
{
	write_name(threads, thread, false);
	return origin_of(thread);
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
