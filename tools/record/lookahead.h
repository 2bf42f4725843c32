/*
 * Works out which branches a stopped x86-64 thread will take next, without running it. A stop
 * costs as much as emulating a thousand instructions. Nothing is guessed: a value that the
 * emulator cannot compute is unknown, and it gives up at a branch that depends on one.
 */
#pragma once

#include "disasm/disasm.h"
#include "ingest/perf/recording.h"
#include "tools/record/cpu.h"

typedef VEC(struct branch_entry) branch_vec;

enum lookahead_result {
	LOOKAHEAD_SURE,
	LOOKAHEAD_UNSURE, /* a branch depends on an unknown value */
	LOOKAHEAD_ENDS,	  /* at a system call, a trap, or code that cannot be read */
};

/* Starts zeroed. */
struct lookahead {
	struct disasm *disasm;
	struct shadow memory;
	VEC(struct emulated_step) steps;
};

/* Makes `*cpu` see the thread's memory as it is now. */
void lookahead_begin(struct lookahead *lookahead, pid_t tid, struct cpu *cpu);

/* Emulates one instruction, and appends it to `branches` if it is a taken branch. */
enum lookahead_result lookahead_step(struct lookahead *lookahead, struct cpu *cpu,
				     branch_vec *branches);

/*
 * Appends taken branches, oldest first, until there are `depth`, or as many as can be foreseen.
 * Returns 0, or else the address of an unsure branch. The thread must then run to a breakpoint
 * there: `*settled` is how many of `branches` come before it first gets there. `leaving` says that
 * a breakpoint would not stop the thread's first instruction.
 */
uint64_t lookahead_run(struct lookahead *lookahead, struct cpu *cpu, bool leaving, size_t depth,
		       branch_vec *branches, size_t *settled);

void lookahead_free(struct lookahead *lookahead);
