/* What the decoder of each instruction set tells the rest of disasm/. */
#pragma once

#include "base/cursor.h"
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
