/* The integer state of an emulated x86-64 thread, any part of which may be unknown. */
#include "tools/record/cpu.h"

struct value cpu_get(const struct cpu *cpu, unsigned number, unsigned size)
{
	unsigned index = number % CPU_REGISTERS, shift = number < CPU_REGISTERS ? 0 : 8;
	return (struct value){cpu->registers[index] >> shift & size_mask(size),
			      !(cpu->unknown_bits[index] >> shift & size_mask(size))};
}

void cpu_set(struct cpu *cpu, unsigned number, unsigned size, struct value value)
{
	unsigned index = number % CPU_REGISTERS, shift = number < CPU_REGISTERS ? 0 : 8;
	uint64_t written = size_mask(size) << shift;
	uint64_t kept = size == 4 ? 0 : ~written; /* a 32-bit result clears the upper half */
	cpu->registers[index] = (cpu->registers[index] & kept) | (value.bits << shift & written);
	cpu->unknown_bits[index] = (cpu->unknown_bits[index] & kept) | (value.known ? 0 : written);
}

void cpu_push(struct cpu *cpu, struct value value)
{
	cpu->registers[CPU_RSP] -= 8;
	shadow_store(cpu->memory, cpu_get(cpu, CPU_RSP, 8), 8, value);
}

struct value cpu_pop(struct cpu *cpu)
{
	struct value value = shadow_load(cpu->memory, cpu_get(cpu, CPU_RSP, 8), 8);
	cpu->registers[CPU_RSP] += 8;
	return value;
}

void cpu_set_flags(struct cpu *cpu, unsigned changed, struct value flags)
{
	cpu->flags = (cpu->flags & ~changed) | ((unsigned)flags.bits & changed);
	cpu->unknown_flags = (cpu->unknown_flags & ~changed) | (flags.known ? 0 : changed);
}

struct value cpu_condition(const struct cpu *cpu, unsigned opcode)
{
	/* o, b, e, be, s, p, l and le. The low bit negates. */
	enum { LESS = CPU_SIGN | CPU_OVERFLOW };
	static const unsigned tested[8] = {CPU_OVERFLOW, CPU_CARRY,  CPU_ZERO, CPU_CARRY | CPU_ZERO,
					   CPU_SIGN,	 CPU_PARITY, LESS,     LESS | CPU_ZERO};
	unsigned mask = tested[opcode >> 1 & 7], set = cpu->flags & mask;
	if ((set & LESS) == LESS)
		set &= ~(unsigned)LESS;
	return (struct value){(set != 0) ^ (opcode & 1), !(cpu->unknown_flags & mask)};
}

void cpu_forget(struct cpu *cpu)
{
	for (unsigned i = 0; i < CPU_REGISTERS; i++)
		cpu->unknown_bits[i] = UINT64_MAX;
	cpu->unknown_flags = CPU_FLAGS;
	cpu->fs_base = cpu->gs_base = UNKNOWN;
	shadow_forget(cpu->memory);
}
