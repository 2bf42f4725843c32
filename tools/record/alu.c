/* x86 arithmetic and its flags. */
#include "tools/record/alu.h"

static unsigned result_flags(uint64_t result, unsigned size)
{
	return (result ? 0U : CPU_ZERO) | (result & sign_bit(size) ? CPU_SIGN : 0U) |
	       (__builtin_parity(result & 0xff) ? 0U : CPU_PARITY);
}

struct value alu_binary(struct cpu *cpu, enum alu_operation operation, unsigned size,
			struct value left, struct value right)
{
	bool chained = operation == ALU_ADC || operation == ALU_SBB;
	bool known = left.known && right.known && !(chained && cpu->unknown_flags & CPU_CARRY);
	uint64_t a = left.bits, b = right.bits, carry = chained && cpu->flags & CPU_CARRY;
	/* In the sign's place, `carries` and `overflows` have the two flags. */
	uint64_t result, carries = 0, overflows = 0;
	switch (operation) {
	case ALU_OR:
		result = a | b;
		break;
	case ALU_AND:
		result = a & b;
		break;
	case ALU_XOR:
		result = a ^ b;
		break;
	case ALU_ADD:
	case ALU_ADC:
		result = a + b + carry;
		carries = (a & b) | ((a | b) & ~result);
		overflows = (a ^ result) & (b ^ result);
		break;
	default:
		result = a - b - carry;
		carries = (~a & b) | ((~a | b) & result);
		overflows = (a ^ b) & (a ^ result);
	}
	result &= size_mask(size);
	unsigned flags = result_flags(result, size) | (carries & sign_bit(size) ? CPU_CARRY : 0U) |
			 (overflows & sign_bit(size) ? CPU_OVERFLOW : 0U);
	cpu_set_flags(cpu, CPU_FLAGS, (struct value){flags, known});
	return (struct value){result, known};
}

struct value alu_shift(struct cpu *cpu, enum alu_shift shift, unsigned size, struct value value,
		       struct value count)
{
	unsigned bits = 8 * size, by = (unsigned)count.bits & (size == 8 ? 63U : 31U);
	if (count.known && by == 0)
		return value;
	cpu_set_flags(cpu, CPU_FLAGS, UNKNOWN);
	if (!count.known || !value.known || by >= bits || shift == ALU_RCL || shift == ALU_RCR)
		return UNKNOWN;
	if (shift == ALU_ROL || shift == ALU_ROR) {
		by = shift == ALU_ROL ? by : bits - by;
		return KNOWN((value.bits << by | value.bits >> (bits - by)) & size_mask(size));
	}
	bool leftwards = shift == ALU_SHL || shift == ALU_SAL;
	uint64_t result = leftwards	     ? value.bits << by
			  : shift == ALU_SHR ? value.bits >> by
					     : (uint64_t)(to_signed(value.bits, size) >> by);
	result &= size_mask(size);
	unsigned carry = value.bits >> (leftwards ? bits - by : by - 1) & CPU_CARRY;
	cpu_set_flags(cpu, CPU_FLAGS & ~CPU_OVERFLOW, KNOWN(result_flags(result, size) | carry));
	return KNOWN(result);
}

/* The upper half of a 128-bit product, without a type that 32-bit hosts lack. */
static uint64_t multiply_high(uint64_t a, uint64_t b)
{
	uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
	uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
	return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
}

struct value alu_multiply(struct cpu *cpu, bool is_signed, unsigned size, struct value left,
			  struct value right, struct value *high)
{
	uint64_t a = left.bits & size_mask(size), b = right.bits & size_mask(size);
	uint64_t low = a * b & size_mask(size);
	uint64_t upper = size == 8 ? multiply_high(a, b) : a * b >> 8 * size;
	if (is_signed)
		upper -= (a & sign_bit(size) ? b : 0) + (b & sign_bit(size) ? a : 0);
	upper &= size_mask(size);

	bool known = left.known && right.known;
	bool fits = upper == (is_signed && low & sign_bit(size) ? size_mask(size) : 0);
	cpu_set_flags(cpu, CPU_FLAGS, UNKNOWN);
	cpu_set_flags(cpu, CPU_CARRY | CPU_OVERFLOW, (struct value){fits ? 0 : CPU_FLAGS, known});
	*high = (struct value){upper, known};
	return (struct value){low, known};
}

void alu_divide(struct cpu *cpu, bool is_signed, unsigned size, struct value divisor)
{
	struct value low = cpu_get(cpu, CPU_RAX, size), high = cpu_get(cpu, CPU_RDX, size);
	struct value quotient = UNKNOWN, remainder = UNKNOWN;
	/*
	 * Compilers only divide numbers that fit in rax. What might trap is left to the processor.
	 */
	uint64_t extension = is_signed && low.bits & sign_bit(size) ? size_mask(size) : 0;
	if (low.known && high.known && divisor.known && high.bits == extension && divisor.bits) {
		int64_t a = to_signed(low.bits, size), b = to_signed(divisor.bits, size);
		if (!is_signed) {
			quotient = KNOWN(low.bits / divisor.bits);
			remainder = KNOWN(low.bits % divisor.bits);
		} else if (b != -1 && b != 0) {
			quotient = KNOWN((uint64_t)(a / b));
			remainder = KNOWN((uint64_t)(a % b));
		}
	}
	cpu_set(cpu, CPU_RAX, size, quotient);
	cpu_set(cpu, CPU_RDX, size, remainder);
	cpu_set_flags(cpu, CPU_FLAGS, UNKNOWN);
}
