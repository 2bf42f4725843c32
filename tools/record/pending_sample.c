/* Takes one sample: a stopped thread's IP and the branches that follow it. */
#ifdef __x86_64__

#include "tools/record/pending_sample.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "tools/record/proc.h"
#include "tools/record/registers.h"

enum { DEBUG_ADDRESS = 0, DEBUG_CONTROL = 7 };

static bool set_debug_register(pid_t tid, size_t number, uint64_t value)
{
	size_t offset = offsetof(struct user, u_debugreg) + number * sizeof value;
	return ptrace(PTRACE_POKEUSER, tid, offset, value) == 0;
}

/* A trap that finds SIGTRAP blocked or ignored would reset the program's action for it. */
static bool may_trap(pid_t tid)
{
	struct thread_status status;
	return proc_thread_status(tid, &status) && !(status.ignored_signals & signal_bit(SIGTRAP));
}

static bool arm(struct pending_sample *sample, pid_t tid, uint64_t address)
{
	if (!set_debug_register(tid, DEBUG_ADDRESS, address))
		return false;
	if (!sample->breakpoint) {
		if (ptrace(PTRACE_GETSIGMASK, tid, sizeof sample->blocked, &sample->blocked) ||
		    !set_debug_register(tid, DEBUG_CONTROL, 1))
			return false;
		uint64_t unblocked = sample->blocked & ~signal_bit(SIGTRAP);
		if (unblocked != sample->blocked)
			ptrace(PTRACE_SETSIGMASK, tid, sizeof unblocked, &unblocked);
	}
	sample->breakpoint = address;
	return true;
}

enum sample_progress pending_sample_extend(struct pending_sample *sample,
					   struct lookahead *lookahead, pid_t tid,
					   const struct user_regs_struct *regs, size_t depth)
{
	sample->branches.count = sample->breakpoint ? sample->settled : 0;
	if (!runs_64_bit_code(regs))
		return SAMPLE_DONE;
	struct cpu cpu = cpu_from_registers(regs);
	lookahead_begin(lookahead, tid, &cpu);
	uint64_t unsure = lookahead_run(lookahead, &cpu, passes_breakpoint(regs), depth,
					&sample->branches, &sample->settled);
	if (!unsure || (!sample->breakpoint && !may_trap(tid)))
		return SAMPLE_DONE;
	if (arm(sample, tid, unsure))
		return SAMPLE_RUNNING;
	return errno == ESRCH ? SAMPLE_DONE : SAMPLE_NO_BREAKPOINT;
}

void pending_sample_end(struct pending_sample *sample, pid_t tid)
{
	if (!sample->breakpoint)
		return;
	set_debug_register(tid, DEBUG_CONTROL, 0);
	if (sample->blocked & signal_bit(SIGTRAP))
		ptrace(PTRACE_SETSIGMASK, tid, sizeof sample->blocked, &sample->blocked);
	sample->breakpoint = 0;
}

bool is_breakpoint(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT;
}

#endif
