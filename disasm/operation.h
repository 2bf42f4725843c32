/* What the decoder of each instruction set tells the rest of disasm/. */
#pragma once

#include "disasm/disasm.h"

/* The shape of a nop, or of anything else that only fills a gap. */
enum { SHAPE_PADDING = 0 };

/* Small enough to be returned in registers: going through memory is measurably slower. */
struct operation {
	uint64_t target;
	uint32_t shape; /* equal for one operation on any registers and constants */
	uint8_t size;	/* 0 if there is no instruction */
	uint8_t kind;	/* enum branch_kind */
};

/* The low `bits` of `value`, which are 1 to 63, as a signed number in two's complement. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}
