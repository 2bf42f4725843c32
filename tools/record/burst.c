/* Takes one sample: a stopped thread's IP and the branches that follow it. */
#ifdef __x86_64__

#include "tools/record/burst.h"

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

static bool arm(struct burst *burst, pid_t tid, uint64_t address)
{
	if (!set_debug_register(tid, DEBUG_ADDRESS, address))
		return false;
	if (!burst->breakpoint) {
		if (ptrace(PTRACE_GETSIGMASK, tid, sizeof burst->blocked, &burst->blocked) ||
		    !set_debug_register(tid, DEBUG_CONTROL, 1))
			return false;
		uint64_t unblocked = burst->blocked & ~signal_bit(SIGTRAP);
		if (unblocked != burst->blocked)
			ptrace(PTRACE_SETSIGMASK, tid, sizeof unblocked, &unblocked);
	}
	burst->breakpoint = address;
	return true;
}

enum burst_state burst_extend(struct burst *burst, struct lookahead *lookahead, pid_t tid,
			      const struct user_regs_struct *regs, size_t depth)
{
	burst->branches.count = burst->breakpoint ? burst->settled : 0;
	if (!runs_64_bit_code(regs))
		return BURST_DONE;
	struct cpu cpu = cpu_from_registers(regs);
	lookahead_begin(lookahead, tid, &cpu);
	uint64_t unsure = lookahead_run(lookahead, &cpu, passes_breakpoint(regs), depth,
					&burst->branches, &burst->settled);
	if (!unsure || (!burst->breakpoint && !may_trap(tid)))
		return BURST_DONE;
	if (arm(burst, tid, unsure))
		return BURST_RUNNING;
	return errno == ESRCH ? BURST_DONE : BURST_NO_BREAKPOINT;
}

void burst_end(struct burst *burst, pid_t tid)
{
	if (!burst->breakpoint)
		return;
	set_debug_register(tid, DEBUG_CONTROL, 0);
	if (burst->blocked & signal_bit(SIGTRAP))
		ptrace(PTRACE_SETSIGMASK, tid, sizeof burst->blocked, &burst->blocked);
	burst->breakpoint = 0;
}

bool is_breakpoint(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT;
}

#endif
