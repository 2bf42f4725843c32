/* A stopped thread's registers, as ptrace has them and as the emulator does. For x86-64 hosts. */
#pragma once

#include <sys/user.h>

#include "tools/record/cpu.h"

static inline bool runs_64_bit_code(const struct user_regs_struct *regs)
{
	enum { USER_CODE_SEGMENT = 0x33 };
	return regs->cs == USER_CODE_SEGMENT;
}

/* Whether it stopped on its way into or out of a system call. */
static inline bool in_system_call(const struct user_regs_struct *regs)
{
	return (long long)regs->orig_rax >= 0;
}

/* The resume flag lets one instruction pass its breakpoint. */
static inline bool passes_breakpoint(const struct user_regs_struct *regs)
{
	return regs->eflags >> 16 & 1;
}

static inline struct cpu cpu_from_registers(const struct user_regs_struct *regs)
{
	return (struct cpu){
		.ip = regs->rip,
		.registers = {regs->rax, regs->rcx, regs->rdx, regs->rbx, regs->rsp, regs->rbp,
			      regs->rsi, regs->rdi, regs->r8, regs->r9, regs->r10, regs->r11,
			      regs->r12, regs->r13, regs->r14, regs->r15},
		.flags = regs->eflags & CPU_FLAGS,
		.fs_base = KNOWN(regs->fs_base),
		.gs_base = KNOWN(regs->gs_base),
	};
}
