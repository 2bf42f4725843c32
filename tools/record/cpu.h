/* The integer state of an emulated x86-64 thread, any part of which may be unknown. */
#pragma once

#include "tools/record/shadow.h"

/* In the order of their encoding. */
enum { CPU_RAX, CPU_RCX, CPU_RDX, CPU_RBX, CPU_RSP, CPU_RBP, CPU_REGISTERS = 16 };

enum cpu_flag {
	CPU_CARRY = 1 << 0,
	CPU_PARITY = 1 << 2,
	CPU_ZERO = 1 << 6,
	CPU_SIGN = 1 << 7,
	CPU_OVERFLOW = 1 << 11,
	CPU_FLAGS = CPU_CARRY | CPU_PARITY | CPU_ZERO | CPU_SIGN | CPU_OVERFLOW,
};

struct cpu {
	uint64_t ip;
	uint64_t registers[CPU_REGISTERS], unknown_bits[CPU_REGISTERS];
	unsigned flags, unknown_flags;
	struct value fs_base, gs_base;
	struct shadow *memory;
};

/* Sizes are in bytes: 1, 2, 4 or 8. */
static inline uint64_t size_mask(unsigned size)
{
	return size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
}

static inline uint64_t sign_bit(unsigned size)
{
	return size_mask(size) ^ size_mask(size) >> 1;
}

static inline int64_t to_signed(uint64_t bits, unsigned size)
{
	return (int64_t)(((bits & size_mask(size)) ^ sign_bit(size)) - sign_bit(size));
}

/* Numbers from CPU_REGISTERS up are ah, ch, dh and bh. Results are zero-extended. */
struct value cpu_get(const struct cpu *cpu, unsigned number, unsigned size);
void cpu_set(struct cpu *cpu, unsigned number, unsigned size, struct value value);

void cpu_push(struct cpu *cpu, struct value value);
struct value cpu_pop(struct cpu *cpu);

/* Gives the flags in `changed` their values in `flags`. */
void cpu_set_flags(struct cpu *cpu, unsigned changed, struct value flags);

/* 0 or 1, for the condition in the low four bits of jcc, setcc or cmovcc. */
struct value cpu_condition(const struct cpu *cpu, unsigned opcode);

/* For an instruction that may have changed anything. */
void cpu_forget(struct cpu *cpu);
