/* Answers the stops of traced threads: takes samples, and passes on all that is the program's. */
#ifdef __x86_64__

#include "tools/record/sampler.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tools/record/registers.h"

/* A thread misses its breakpoint if another one changes what it was about to read. */
enum { BREAKPOINT_TIMEOUT = 100 * MILLISECOND, SYSTEM_CALL_STOP = SIGTRAP | 0x80 };

static void finish_sample(struct sampler *sampler, struct traced_thread *thread)
{
	struct pending_sample *sample = &thread->sample;
	pending_sample_end(sample, thread->tid);
	thread->breakpoint_deadline = NEVER;

	struct branch_entry *branches = sample->branches.items;
	size_t count = sample->branches.count;
	for (size_t i = 0; i < count / 2; i++) {
		struct branch_entry older = branches[i];
		branches[i] = branches[count - 1 - i];
		branches[count - 1 - i] = older;
	}
	struct perf_origin origin = origin_of(thread);
	for (size_t i = 0; i < count; i++)
		process_code_announce(&thread->process->code, origin, branches[i].to);
	perf_writer_sample(sampler->threads.writer, origin,
			   &(struct written_sample){sample->ip, sample->weight, branches, count,
						    thread->callers.items, thread->callers.count});
	sampler->samples++;
	sampler->branches += count;
	ticker_start(&thread->ticker);
}

static void extend_sample(struct sampler *sampler, struct traced_thread *thread,
			  const struct user_regs_struct *regs)
{
	enum sample_progress state = pending_sample_extend(&thread->sample, &sampler->lookahead,
							   thread->tid, regs, sampler->depth);
	if (state == SAMPLE_NO_BREAKPOINT)
		warnings_add(sampler->threads.warnings,
			     "no hardware breakpoint is free here, so stacks end at branches on "
			     "floating-point or vector results");
	if (state == SAMPLE_RUNNING) {
		ticker_pause(&thread->ticker);
		thread->breakpoint_deadline = time_now() + BREAKPOINT_TIMEOUT;
	} else {
		finish_sample(sampler, thread);
	}
}

static void on_tick(struct sampler *sampler, struct traced_thread *thread)
{
	struct user_regs_struct regs;
	if (ptrace(PTRACE_GETREGS, thread->tid, 0, &regs))
		return;
	thread->sample.ip = regs.rip;
	thread->sample.weight = ticker_weight(&thread->ticker, in_system_call(&regs));
	if (!thread->sample.weight) {
		ticker_start(&thread->ticker);
		return;
	}
	if (!runs_64_bit_code(&regs))
		warnings_add(sampler->threads.warnings,
			     "32-bit code was sampled without branch stacks");
	threads_note_status(&sampler->threads, thread);
	struct perf_origin origin = origin_of(thread);
	process_code_begin_sample(&thread->process->code, origin);
	process_code_announce(&thread->process->code, origin, regs.rip);
	callers_find(&sampler->callers, &thread->process->code, origin, &regs, &thread->callers);
	extend_sample(sampler, thread, &regs);
}

static void on_breakpoint(struct sampler *sampler, struct traced_thread *thread)
{
	struct user_regs_struct regs;
	if (thread->sample.breakpoint && !ptrace(PTRACE_GETREGS, thread->tid, 0, &regs))
		extend_sample(sampler, thread, &regs);
}

static bool is_pending(pid_t tid, int signal)
{
	return proc_status(tid, "SigPnd", 16) & signal_bit(signal);
}

/* Something other than the breakpoint has stopped the thread, so its path is no longer known. */
static void cut_sample_short(struct sampler *sampler, struct traced_thread *thread)
{
	if (thread->sample.breakpoint && !is_pending(thread->tid, SIGTRAP))
		finish_sample(sampler, thread);
}

/* Returns the signal to deliver: 0 if it was the recorder's own. */
static int on_signal(struct sampler *sampler, struct traced_thread *thread, int signal)
{
	siginfo_t info = {0};
	if (signal == SIGTRAP || signal == SIGSTOP)
		ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info);
	if (is_breakpoint(&info)) {
		on_breakpoint(sampler, thread);
		return 0;
	}
	if (thread->sample.breakpoint)
		finish_sample(sampler, thread);
	if (!is_tick(&info))
		return signal;
	on_tick(sampler, thread);
	return 0;
}

static struct traced_thread *thread_of(struct sampler *sampler, pid_t tid, int event)
{
	unsigned long former;
	if (event == PTRACE_EVENT_EXEC && !ptrace(PTRACE_GETEVENTMSG, tid, 0, &former))
		return threads_exec(&sampler->threads, (pid_t)former, tid);
	/*
	 * A new thread's first stop may come before its parent's, so this is where it is learnt of.
	 */
	struct traced_thread *thread = threads_find(&sampler->threads, tid);
	return thread ? thread : threads_add(&sampler->threads, tid);
}

int sampler_handle(struct sampler *sampler, pid_t tid, int status)
{
	if (!WIFSTOPPED(status)) {
		threads_remove(&sampler->threads, tid);
		return 0;
	}
	int event = status >> 16, signal = WSTOPSIG(status), delivered = 0;
	struct traced_thread *thread = thread_of(sampler, tid, event);
	restart_advance(&thread->restart, tid, signal == SYSTEM_CALL_STOP);

	/* Any stop answers PTRACE_INTERRUPT, but only one kind is where the thread was running. */
	bool interrupt_stop = event == PTRACE_EVENT_STOP && signal == SIGTRAP;
	bool signal_stop = !event && signal != SYSTEM_CALL_STOP;
	bool polled = thread->interrupted && !thread->sample.breakpoint;
	thread->interrupted = false;
	if (polled && !interrupt_stop)
		ticker_start(&thread->ticker);

	if (signal_stop)
		delivered = on_signal(sampler, thread, signal);
	else if (polled && interrupt_stop)
		on_tick(sampler, thread);
	else
		cut_sample_short(sampler, thread);

	thread->suspended = event == PTRACE_EVENT_STOP && !interrupt_stop;
	if (thread->suspended) {
		ptrace(PTRACE_LISTEN, tid, 0, 0);
		return 0;
	}
	if (!thread->sample.breakpoint && (signal_stop || interrupt_stop))
		restart_begin(&thread->restart, tid, delivered);
	if (!thread->sample.breakpoint)
		ticker_note_stop(&thread->ticker);
	bool watched = thread->sample.breakpoint || thread->restart.state != RESTART_NONE;
	ptrace(watched ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, (long)delivered);
	return delivered;
}

static void interrupt(struct traced_thread *thread)
{
	thread->interrupted = ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) == 0;
}

uint64_t sampler_poll(struct sampler *sampler)
{
	uint64_t now = time_now(), next = NEVER;
	vec_for_each(each, &sampler->threads.all) {
		struct traced_thread *thread = *each;
		if (thread->breakpoint_deadline <= now) {
			thread->breakpoint_deadline = NEVER;
			interrupt(thread);
		} else if (thread->ticker.due <= now) {
			if (thread->restart.state != RESTART_NONE)
				ticker_start(&thread->ticker);
			else if (ticker_poll(&thread->ticker))
				interrupt(thread);
		}
		next = MIN(next, MIN(thread->breakpoint_deadline, thread->ticker.due));
	}
	return next;
}

void sampler_wind_down(struct sampler *sampler)
{
	sampler->threads.period = 0;
	vec_for_each(thread, &sampler->threads.all)
		ticker_close(&(*thread)->ticker);
}

static bool is_idle(const struct traced_thread *thread)
{
	if (proc_has_ended(thread->tid))
		return true;
	/* The SIGCONT that wakes a suspended thread also discards its tick. */
	return !thread->interrupted && !thread->sample.breakpoint &&
	       thread->restart.state == RESTART_NONE &&
	       (thread->suspended || !is_pending(thread->tid, SIGSTOP));
}

bool sampler_is_idle(const struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->threads.all.count; i++)
		if (!is_idle(sampler->threads.all.items[i]))
			return false;
	return true;
}

void sampler_free(struct sampler *sampler)
{
	threads_free(&sampler->threads);
	lookahead_free(&sampler->lookahead);
	caller_finder_free(&sampler->callers);
}

#endif
