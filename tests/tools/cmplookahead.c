/*
 * Compares the software recorder's emulator with the processor, by single-stepping a program.
 *
 * usage: cmplookahead STEPS PROGRAM [ARG...]
 *
 * After each instruction, every register and flag that the emulator claims to know must be right,
 * and so must each branch that it foresaw. It starts afresh from the true state every so often,
 * and where it is unsure. Prints the totals. Exits 1 at the first difference.
 * A program can have its start-up skipped by raising SIGUSR1 first, if STEPS starts with +.
 */
#include <stdio.h>

#ifdef __x86_64__

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/record/lookahead.h"
#include "tools/record/registers.h"

enum { STRETCH = 211 };

static bool advance(pid_t pid, enum __ptrace_request request, struct cpu *ret)
{
	int status;
	struct user_regs_struct regs;
	if (ptrace(request, pid, 0, 0) || waitpid(pid, &status, 0) < 0 ||
	    ptrace(PTRACE_GETREGS, pid, 0, &regs))
		return false;
	*ret = cpu_from_registers(&regs);
	return true;
}

static pid_t launch(char **command)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	int processor = sched_getcpu();
	CPU_SET((size_t)MAX(processor, 0), &one);
	sched_setaffinity(0, sizeof one, &one);
	pid_t pid = fork();
	if (pid == 0) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(command[0], command);
		err(2, "%s", command[0]);
	}
	if (waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_SETOPTIONS, pid, 0, (long)PTRACE_O_EXITKILL))
		err(2, "ptrace");
	return pid;
}

static void compare(const struct cpu *emulated, const struct cpu *real, uint64_t address, long code)
{
	const char *wrong = emulated->ip != real->ip ? "the next address" : NULL;
	if ((emulated->flags ^ real->flags) & ~emulated->unknown_flags)
		wrong = "a flag";
	for (unsigned i = 0; i < CPU_REGISTERS; i++)
		if ((emulated->registers[i] ^ real->registers[i]) & ~emulated->unknown_bits[i])
			wrong = "a register";
	if (wrong)
		errx(1, "%s is wrong after %016jx at %#jx", wrong,
		     (uintmax_t)__builtin_bswap64((uint64_t)code), (uintmax_t)address);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	pid_t pid = launch(argv + 2);
	struct cpu real, emulated;
	bool alive = advance(pid, *argv[1] == '+' ? PTRACE_CONT : PTRACE_SINGLESTEP, &real);

	CLEANUP(lookahead_free) struct lookahead lookahead = {0};
	AUTO_FREE branch_vec branches = {0};
	size_t steps = 0, unsure = 0, age = 0;
	for (size_t limit = strtoul(argv[1], NULL, 10); alive && steps < limit; steps++) {
		if (age++ % STRETCH == 0) {
			emulated = real;
			lookahead_begin(&lookahead, pid, &emulated);
		}
		uint64_t address = real.ip;
		long code = ptrace(PTRACE_PEEKTEXT, pid, address, 0);
		enum lookahead_result result = lookahead_step(&lookahead, &emulated, &branches);
		do /* A repeated string instruction stops after every item. */
			alive = advance(pid, PTRACE_SINGLESTEP, &real);
		while (alive && real.ip == address);
		unsure += result == LOOKAHEAD_UNSURE;
		if (result != LOOKAHEAD_SURE)
			age = 0;
		else if (alive)
			compare(&emulated, &real, address, code);
	}
	printf("%zu instructions, %zu branches foreseen, %zu unsure\n", steps, branches.count,
	       unsure);
	return 0;
}

#else

int main(void)
{
	fputs("cmplookahead: needs x86-64\n", stderr);
	return 2;
}

#endif
