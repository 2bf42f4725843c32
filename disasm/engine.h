/* A capstone handle that is opened on first use, from any thread. */
#pragma once

#define CAPSTONE_AARCH64_COMPAT_HEADER /* keeps the name CS_ARCH_ARM64 in capstone 6 */
#include <capstone/capstone.h>

#include "disasm/disasm.h"

/* Set `isa` and zero the rest. */
struct engine {
	enum isa isa;
	csh handle;
	cs_insn *scratch;
};

/*
 * Decodes the first instruction of `code`, with details and in AT&T syntax. The result is borrowed
 * until the next call. NULL if capstone does not know it, or was built without the instruction set.
 */
const cs_insn *engine_decode(struct engine *engine, struct code code);
void engine_free(struct engine *engine);
