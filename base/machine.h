/* Words for machine code that every layer shares. The numbers are stored: never change them. */
#pragma once

enum isa { ISA_UNKNOWN = 0, ISA_X86_64 = 1, ISA_I386 = 2, ISA_ARM64 = 3, ISA_COUNT };

enum branch_kind {
	BRANCH_NONE = 0,    /* execution goes on with the next instruction */
	BRANCH_UNKNOWN = 1, /* a taken branch whose instruction could not be seen */
	BRANCH_COND = 2,
	BRANCH_JUMP = 3,
	BRANCH_INDIRECT_JUMP = 4,
	BRANCH_CALL = 5,
	BRANCH_INDIRECT_CALL = 6,
	BRANCH_RETURN = 7,
	BRANCH_SYSCALL = 8,
	BRANCH_SYSRET = 9,
	BRANCH_INTERRUPT = 10,	      /* also a fault, an abort, or a trap such as ud2 */
	BRANCH_INTERRUPT_RETURN = 11, /* iret, eret */
	BRANCH_KIND_COUNT
};
