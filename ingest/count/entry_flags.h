/* The fields of a stack entry's flags. */
#pragma once

#include <stdint.h>

#include "model/profile.h"

enum {
	ENTRY_MISPREDICTED = 1,
	ENTRY_PREDICTED = 2,
	ENTRY_PREDICTION = ENTRY_MISPREDICTED | ENTRY_PREDICTED,
	ENTRY_ABORTED = 8,
	ENTRY_TYPE = 15 << 20,
	ENTRY_SPECULATION = 3 << 24,
	ENTRY_WRONG_PATH = 1 << 24,
};

/* perf sets it in the entries that it makes from Arm's SPE. */
#define ENTRY_NOT_TAKEN (UINT64_C(1) << 33)

static inline uint32_t entry_cycles(uint32_t flags)
{
	return flags >> 4 & 0xffff;
}

/* The field stops at its largest value, as the hardware's does. */
static inline uint32_t entry_add_cycles(uint32_t flags, uint32_t more)
{
	return flags + (MIN(more, CYCLES_SATURATED - entry_cycles(flags)) << 4);
}
