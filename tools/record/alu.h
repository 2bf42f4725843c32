/* x86 arithmetic and its flags. A flag that the manuals leave undefined becomes unknown. */
#pragma once

#include "tools/record/cpu.h"

/* Both in the order of their encoding. */
enum alu_operation { ALU_ADD, ALU_OR, ALU_ADC, ALU_SBB, ALU_AND, ALU_SUB, ALU_XOR, ALU_CMP };
enum alu_shift { ALU_ROL, ALU_ROR, ALU_RCL, ALU_RCR, ALU_SHL, ALU_SHR, ALU_SAL, ALU_SAR };

/* These set the flags and return the result. Operands are zero-extended from `size` bytes. */
struct value alu_binary(struct cpu *cpu, enum alu_operation operation, unsigned size,
			struct value left, struct value right);
struct value alu_shift(struct cpu *cpu, enum alu_shift shift, unsigned size, struct value value,
		       struct value count);

/* Returns the low half of the product. */
struct value alu_multiply(struct cpu *cpu, bool is_signed, unsigned size, struct value left,
			  struct value right, struct value *high);

/* Divides rdx:rax in place. `size` is not 1. */
void alu_divide(struct cpu *cpu, bool is_signed, unsigned size, struct value divisor);
